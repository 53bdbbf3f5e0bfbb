#include <array>

#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

constexpr absl::string_view kSequenceParallel[] = {
    "deepseek_v2", "deepseek_v3", "deepseek_v32",     "glm_moe_dsa", "kimi_k2",
    "llama4_text", "nemotron_h",  "qwen3_5_moe_text", "qwen3_next"};
constexpr absl::string_view kSequenceParallelOnCuda[] = {"deepseek_v4"};
constexpr absl::string_view kVllmWholeTower[] = {"gemma4_text"};

constexpr absl::string_view kVllmEmbeddingEverywhere[] = {"gemma4_text",
                                                          "mixtral"};
constexpr absl::string_view kVllmHeadEverywhere[] = {"mixtral"};
constexpr absl::string_view kSequenceParallelMlp[] = {"deepseek_v32",
                                                      "glm_moe_dsa"};

constexpr absl::string_view kUnknownTo0p24[] = {
    "deepseek_v41_text", "glm5_next_text", "kimi_linear", "muse_glimmer_text"};

EngineRules Vllm0p24() {
  EngineRules rules = CommonRules();
  rules.engine = Engine::kVllm;
  rules.name = "vLLM";
  rules.package = "vllm";
  rules.release = "0.24.0";
  AddVllmBackendRules(rules);
  AddVllmLaunchRules(rules);
  AddVllmMemoryRules(rules);
  AddVllmMicroscalingRules(rules);
  AddVllmServingRules(rules);
  AddVllmSupportRules(rules);

  LayoutRules& layout = rules.layout;
  layout.sizes_expert_parallelism = {
      "is only for SGLang; in vLLM, expert_parallel spreads the experts over "
      "every rank of a stage"};
  layout.splits_attention = {
      "is only for SGLang; in vLLM, lower tensor_parallel and raise "
      "data_parallel"};
  layout.fuses_without_aiter = {
      "is set, but vLLM fuses only in aiter's MoE kernels; set aiter too"};
  layout.replicas_share_experts = true;
  layout.deals_experts_unevenly = true;
  layout.spares_last_stage = true;  // It has lm_head.
  layout.sequence_parallel = {kSequenceParallel};
  layout.replicas_span_nodes = true;
  layout.stages_straddle_nodes = true;
  layout.pipelines_mtp = true;

  rules.holdings = {.embedding_on_every_stage = {kVllmEmbeddingEverywhere},
                    .head_on_every_stage = {kVllmHeadEverywhere},
                    .whole_tower = {kVllmWholeTower}};
  rules.weights.block_fp8_at_load = "fp8_per_block";
  rules.rocm.cuts_latent_up = true;
  rules.cuda.prefers_marlin_to_triton = true;
  rules.support.unknown_types = {kUnknownTo0p24};
  rules.rocm.row_padding = {.multiple_bytes = 512,
                            .added_bytes = 256,
                            .fp8_variable = "VLLM_ROCM_FP8_PADDING"};
  rules.folder = {.variable = "VLLM_TUNED_CONFIG_FOLDER",
                  .side_effect =
                      "also puts the LoRA kernels of experts on one fixed "
                      "config, whatever the folder holds. If you serve such "
                      "adapters, use the plugin, which leaves LoRA alone."};
  return rules;
}

EngineRules Vllm0p35() {
  EngineRules rules = Vllm0p24();
  rules.release = "0.35.0";
  rules.support.unknown_types = {};
  rules.rocm.row_padding.experts_variable = "VLLM_ROCM_MOE_PADDING";
  rules.cuda.sequence_parallel = {kSequenceParallelOnCuda};
  rules.cuda.sequence_parallel_mlp = {kSequenceParallelMlp};
  rules.weights.shrinks_blocks = true;
  rules.weights.dense_mxfp4_at_load = "mxfp4";
  rules.weights.shrinks_both_block_sides = true;
  rules.vllm = {.utilization = 1,
                .measures_cache = true,
                .rocm_headroom_bytes = 3 * kGiB,
                .block_tokens = 64,
                .largest_step_tokens = 16384,
                .overlaps_steps = true,
                .caches_state_prefixes = true,
                .indexes_on_gfx950 = true,
                .keeps_layer_indices = true,
                .runs_on_transformers = true,
                .needs_fp8_cache_named = false,
                .reorders_groups = false,
                .prefers_flashinfer = true,
                .pads_silu_to_128 = true,
                .frees_mxfp4_scales = true,
                .splits_routers = true};
  return rules;
}

EngineRules Vllm0p36() {
  EngineRules rules = Vllm0p35();
  rules.release = "0.36.0";
  rules.vllm.rocm_headroom_bytes = 2 * kGiB;
  rules.vllm.keeps_layer_indices = false;
  return rules;
}

}  // namespace

std::span<const EngineRules> VllmReleases() {
  static const std::array kReleases = {Vllm0p24(), Vllm0p35(), Vllm0p36()};
  return kReleases;
}

const EngineRules& Vllm() { return VllmReleases()[1]; }

}  // namespace tileplan::llm
