#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

void AddVllmLayoutFlags(const Layout& layout, Flags& flags) {
  flags.Add("--tensor-parallel-size", layout.tensor_parallel);
  if (layout.pipeline_parallel > 1) {
    flags.Add("--pipeline-parallel-size", layout.pipeline_parallel);
  }
  if (layout.data_parallel > 1) {
    flags.Add("--data-parallel-size", layout.data_parallel);
  }
  if (layout.expert_parallel) flags.Add("--enable-expert-parallel");
}

void AddVllmLimitFlags(const Ranks& ranks, const Settings& settings,
                       Flags& flags) {
  if (settings.utilization)
    flags.Add("--gpu-memory-utilization", *settings.utilization);
  if (ranks.deployment.max_sequence_tokens ||
      settings.sequence_tokens !=
          ranks.engine.support.usual_tokens(ranks.model.positions)) {
    flags.Add("--max-model-len", settings.sequence_tokens);
  }
  if (settings.sequence_count)
    flags.Add("--max-num-seqs", *settings.sequence_count);
  // It refuses a step with fewer tokens than sequences.
  const int64_t tokens =
      ranks.engine.memory.step_limits(ranks, settings).batched_tokens;
  if (settings.batched_tokens ||
      tokens > ranks.engine.memory.step_limits(ranks, {}).batched_tokens) {
    flags.Add("--max-num-batched-tokens", tokens);
  }
}

Flags VllmSharedFlags(const Ranks& ranks, const Settings& settings,
                      std::vector<std::string>& environment) {
  const Model& model = ranks.model;
  Flags flags;
  AddVllmLayoutFlags(ranks.layout, flags);
  AddVllmLimitFlags(ranks, settings, flags);
  if (model.mtp_layer_count > 0) {
    flags.Add("--speculative-config",
              absl::StrCat(R"({"method":"mtp","num_speculative_tokens":)",
                           ranks.DraftTokens(), "}"));
  }
  if (ranks.TowerResists()) flags.Add("--mm-encoder-tp-mode", "data");
  if (model.leaves_tower_out) flags.Add("--language-model-only");
  if (MustNameMarlin(ranks)) flags.Add("--moe-backend", "marlin");
  if (model.checkpoint.method == "fbgemm_fp8")
    flags.Add("--allow-deprecated-quantization");
  if (ranks.aiter) environment.emplace_back("VLLM_ROCM_USE_AITER=1");
  if (ranks.aiter && !ranks.aiter_moe)
    environment.emplace_back("VLLM_ROCM_USE_AITER_MOE=0");
  if (model.routing.fused) {
    environment.emplace_back("VLLM_ROCM_USE_AITER_FUSION_SHARED_EXPERTS=1");
  }
  if (HasMixer(model, Mixer::Kind::kCompressed) &&
      ranks.engine.vllm.needs_fp8_cache_named) {
    flags.Add("--kv-cache-dtype", "fp8");
  }
  // Sparse attention's own FP8 format goes by the short name, and the other
  // would need FlashInfer.
  const bool is_scaled =
      IsNvidia(ranks) && HasMixer(model, Mixer::Kind::kSparse);
  AddCommonFlags(ranks, is_scaled ? "fp8" : "fp8_e4m3",
                 /*is_fp8_unasked=*/false, flags, environment);
  return flags;
}

// vLLM works out each node's data-parallel ranks from these.
void AddVllmNodeFlags(const Ranks& ranks, int64_t node, Flags& flags) {
  if (ranks.NodeCount() == 1) return;
  flags.Add("--nnodes", ranks.NodeCount());
  flags.Add("--node-rank", node);
  flags.Add("--master-addr", kHeadNodeAddress);
  if (node > 0) flags.Add("--headless");
}

}  // namespace

void AddVllmLaunchRules(EngineRules& rules) {
  rules.launch = {.command = "vllm serve",
                  .shared_flags = VllmSharedFlags,
                  .add_node_flags = AddVllmNodeFlags,
                  .partition_variable = "VLLM_PP_LAYER_PARTITION",
                  .triton_experts_flag = "--moe-backend",
                  .triton_dense_flag = "--linear-backend"};
}

}  // namespace tileplan::llm
