#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

constexpr absl::string_view kSequenceParallel[] = {
    "deepseek_v2", "deepseek_v3", "deepseek_v32", "glm_moe_dsa",
    "kimi_k2",     "llama4_text", "nemotron_h"};

// From aiter_moe_intermediate_alignment: the width of aiter's tiles.
int64_t AiterWidthMultiple(int64_t width) { return width <= 192 ? 64 : 128; }

EngineRules Vllm0p35() {
  EngineRules rules = CommonRules();
  rules.engine = Engine::kVllm;
  rules.name = "vLLM";
  rules.package = "vllm";
  rules.release = "0.35.0";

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

  rules.weights.shrinks_both_block_sides = true;
  rules.weights.aiter_width_multiple = AiterWidthMultiple;
  rules.rocm.row_padding = {.multiple_bytes = 512,
                            .added_bytes = 256,
                            .fp8_variable = "VLLM_ROCM_FP8_PADDING",
                            .experts_variable = "VLLM_ROCM_MOE_PADDING"};

  rules.launch.command = "vllm serve";
  rules.launch.add_flags = AddVllmFlags;
  rules.launch.partition_variable = "VLLM_PP_LAYER_PARTITION";
  rules.folder = {.variable = "VLLM_TUNED_CONFIG_FOLDER"};
  return rules;
}

}  // namespace

const EngineRules& Vllm() {
  static const EngineRules kRules = Vllm0p35();
  return kRules;
}

}  // namespace tileplan::llm
