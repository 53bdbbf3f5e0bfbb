#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

constexpr int kMeetingPort = 20000;  // Any free port would do.

int64_t ReplicaGpuCount(const Layout& layout) {
  return layout.tensor_parallel * layout.pipeline_parallel;
}

void AddSglangLayoutFlags(const Ranks& ranks, Flags& flags) {
  const Layout& layout = ranks.layout;
  flags.Add("--tp-size", layout.tensor_parallel);
  if (layout.pipeline_parallel > 1)
    flags.Add("--pp-size", layout.pipeline_parallel);
  // One server's replicas must share a node.
  const int64_t replica_count =
      std::min(layout.ReplicaCount(),
               ranks.deployment.gpus_per_node / ReplicaGpuCount(layout));
  if (replica_count > 1) flags.Add("--dp-size", replica_count);
  if (layout.data_parallel_attention && layout.data_parallel > 1) {
    const bool has_own_flag = ranks.engine.sglang.sizes_attention_dp;
    flags.Add(has_own_flag ? "--attn-dp-size" : "--dp-size",
              layout.data_parallel);
    if (!has_own_flag) flags.Add("--enable-dp-attention");
  }
  if (layout.expert_parallel) flags.Add("--ep-size", ranks.expert_part_count);
  if (ranks.has_wide_experts) {
    flags.Add("--moe-a2a-backend", IsNvidia(ranks) ? "deepep" : "mori");
    flags.Add("--moe-dense-tp-size", 1);
    flags.Add("--enable-dp-lm-head");
  }
}

void AddSglangLimitFlags(const Ranks& ranks, const Settings& settings,
                         Flags& flags) {
  if (settings.utilization)
    flags.Add("--mem-fraction-static", *settings.utilization);
  if (ranks.deployment.max_sequence_tokens ||
      settings.sequence_tokens !=
          ranks.engine.support.usual_tokens(ranks.model.positions)) {
    flags.Add("--context-length", settings.sequence_tokens);
  }
  // It shares these two among attention's groups.
  const int64_t group_count = ranks.layout.AttentionGroupCount();
  if (settings.sequence_count) {
    flags.Add("--max-running-requests", *settings.sequence_count * group_count);
  }
  if (settings.batched_tokens) {
    flags.Add("--chunked-prefill-size", *settings.batched_tokens * group_count);
  }
}

Flags SglangSharedFlags(const Ranks& ranks, const Settings& settings,
                        std::vector<std::string>& environment) {
  const Model& model = ranks.model;
  Flags flags;
  AddSglangLayoutFlags(ranks, flags);
  AddSglangLimitFlags(ranks, settings, flags);
  if (model.mtp_layer_count > 0) flags.Add("--speculative-algorithm", "NEXTN");
  if (const auto count = ranks.deployment.draft_tokens) {
    // It takes all three or none.
    flags.Add("--speculative-num-steps", *count);
    flags.Add("--speculative-eagle-topk", 1);
    flags.Add("--speculative-num-draft-tokens", *count + 1);
  }
  // Left to itself, SGLang decides by the model, the GPU and the backend.
  if (model.routing.fusable_count > 0 || model.type == "qwen3_next" ||
      (model.type == "qwen3_5_moe_text" && ranks.aiter)) {
    flags.Add(model.routing.fused ? "--enforce-shared-experts-fusion"
                                  : "--disable-shared-experts-fusion");
  }
  if (HasState(model) && !IsNvidia(ranks) &&
      !ranks.engine.sglang.overlaps_states_on_rocm) {
    flags.Add("--disable-overlap-schedule");
  }
  if (ranks.TowerResists()) flags.Add("--mm-enable-dp-encoder");
  const absl::string_view method = model.checkpoint.method;
  // Marlin takes bf16, but does not read AWQ's own file.
  const bool is_marlin =
      IsNvidia(ranks) && !(method == "awq" && model.checkpoint.is_unnamed);
  if ((method == "gptq" || method == "awq") &&
      model.dtype != StoredType::kFp16 && !is_marlin) {
    flags.Add("--dtype", "float16");
  }
  if (ranks.aiter) environment.emplace_back("SGLANG_USE_AITER=1");
  if ((ranks.aiter && !ranks.aiter_moe) || MustAvoidFlashInfer(ranks))
    flags.Add("--moe-runner-backend", "triton");
  if (model.type == "deepseek_v4" && Stores(model, StoredType::kMxfp4) &&
      IsNvidia(ranks) && !ranks.engine.sglang.suits_deepseek_v4)
    flags.Add("--moe-runner-backend", "flashinfer_mxfp4");
  // It would widen the first's experts, and refuse the second's.
  if (IsNvidia(ranks) && GenerationOf(ranks) < 10 &&
      ((model.type == "kimi_linear" && method == "mxfp4") ||
       (method == "fp8" && Stores(model, StoredType::kNvfp4))))
    flags.Add("--moe-runner-backend", "marlin");
  if (settings.utilization_is_exact) {
    environment.emplace_back("SGLANG_AITER_HONOR_EXPLICIT_MEM_FRACTION=1");
  }
  AddCommonFlags(ranks, "fp8_e4m3", HasFp8CacheUnasked(ranks), flags,
                 environment);
  return flags;
}

// Each replica that takes several nodes is a server, with its own first node.
void AddSglangNodeFlags(const Ranks& ranks, int64_t node, Flags& flags) {
  const int64_t node_count =
      CeilDiv(ReplicaGpuCount(ranks.layout), ranks.deployment.gpus_per_node);
  if (node_count == 1) return;
  flags.Add("--nnodes", node_count);
  flags.Add("--node-rank", node % node_count);
  flags.Add("--dist-init-addr",
            absl::StrCat(kHeadNodeAddress, ":", kMeetingPort));
}

}  // namespace

void AddSglangLaunchRules(EngineRules& rules) {
  rules.launch = {.command = "sglang serve --model-path",
                  .shared_flags = SglangSharedFlags,
                  .add_node_flags = AddSglangNodeFlags,
                  .partition_variable = "SGLANG_PP_LAYER_PARTITION",
                  .triton_experts_flag = "--moe-runner-backend",
                  .triton_dense_flag = "--fp8-gemm-backend"};
}

}  // namespace tileplan::llm
