// The checkpoints, the lengths and the pipelines that SGLang takes.

#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/refusals.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

// These two are empty if it loads.
absl::string_view WhySglangRefusesMethod(const Ranks& ranks) {
  const absl::string_view method = ranks.model.checkpoint.method;
  if (method == "fbgemm_fp8" && !ranks.engine.sglang.knows_fbgemm) {
    return "does not know the method fbgemm_fp8";
  }
  if (method == "mxfp4" && ranks.model.type != "gpt_oss") {
    return "loads the method mxfp4 only for gpt-oss";
  }
  if (IsNvidia(ranks) || ranks.arch == Arch::kGfx950) return "";
  if (method == "mxfp4")
    return "knows the method mxfp4 on no AMD GPU but gfx950";
  if (method == "modelopt")
    return "knows the method modelopt on no AMD GPU but gfx950";
  return "";
}

absl::string_view WhySglangRefuses(const Ranks& ranks, const Matrix& matrix) {
  const Format& format = matrix.format;
  if (format.weight == StoredType::kInt4 && Bits(format.activation) == 8) {
    return "has no kernel for int4 weights with 8-bit activations";
  }
  if (IsRouted(matrix.role) && format.activation == StoredType::kInt8) {
    return "has no kernel for experts with int8 activations";
  }
  if (ranks.model.checkpoint.method == "awq" && IsRouted(matrix.role) &&
      IsPacked(format) && !IsNvidia(ranks)) {
    return "loads awq's experts only on NVIDIA's GPUs";
  }
  if (ranks.model.checkpoint.method == "gptq" && IsPacked(format)) {
    if (IsNvidia(ranks) && !SuitsMarlin(format)) return kGptqRefusal;
    if (!IsNvidia(ranks) &&
        (IsRouted(matrix.role) || format.weight != StoredType::kInt4 ||
         ranks.model.checkpoint.reorders_groups)) {
      return "loads gptq on AMD's GPUs only with 4 bits, no desc_act and no "
             "experts";
    }
  }
  if (ranks.model.checkpoint.method == "compressed-tensors" &&
      !IsNvidia(ranks) && !IsRouted(matrix.role) && IsWeightOnly(format)) {
    return "runs compressed-tensors' weight-only dense layers on Marlin, which "
           "is only for NVIDIA's GPUs";
  }
  if (ranks.model.type == "deepseek_v4" &&
      format.weight == StoredType::kMxfp4 && !IsNvidia(ranks) &&
      !ranks.aiter_moe) {
    return "runs these MXFP4 experts on AMD's GPUs only with aiter_moe";
  }
  return WhySglangRefusesMethod(ranks);
}

std::optional<Refusal> SglangRefusal(const Ranks& ranks) {
  return FindRefusal(ranks, WhySglangRefuses);
}

bool SglangNeedsAiter(const Model& model, const EngineRules& /*engine*/,
                      Arch /*arch*/) {
  return model.type == "deepseek_v4" && Stores(model, StoredType::kMxfp4);
}

// From get_context_length.
int64_t SglangLongestTokens(const Positions& positions) {
  return positions.original_count > 0 ? positions.count
                                      : positions.Scaled(positions.count);
}

// The model's `forward` must take `pp_proxy_tensors`.
bool SglangPipelines(const Model& model) {
  return model.type != "gemma3_text" && model.type != "qwen3_next" &&
         !(model.type == "llama4_text" && model.is_multimodal);
}

}  // namespace

void AddSglangSupportRules(EngineRules& rules) {
  rules.support = {.refusal = SglangRefusal,
                   .needs_aiter = SglangNeedsAiter,
                   .longest_tokens = SglangLongestTokens,
                   .usual_tokens = SglangLongestTokens};
  rules.layout.pipelines = SglangPipelines;
}

}  // namespace tileplan::llm
