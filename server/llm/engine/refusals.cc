#include "server/llm/engine/refusals.h"

#include "server/llm/engine/common_rules.h"

namespace tileplan::llm {
namespace {

absl::string_view WhyNotMethod(const Model& model, const Matrix& matrix) {
  const Format& format = matrix.format;
  const Checkpoint& checkpoint = model.checkpoint;
  using enum Checkpoint::InputScales;
  if (checkpoint.is_sparse)
    return "does not load sparse weights (sparsity_config, or marlin-24)";
  if (checkpoint.input_scales == kUnstated) {
    return "needs an fp8 checkpoint's activation_scheme to be dynamic or "
           "static";
  }
  if (checkpoint.input_scales == kStatic && checkpoint.method == "fp8" &&
      format.scaling == Scaling::kBlock) {
    return "does not take a static activation_scheme with weight_block_size";
  }
  if (checkpoint.method == "awq" && format.weight == StoredType::kInt8) {
    return "loads awq only with 4 bits";
  }
  if (checkpoint.method == "fbgemm_fp8" && IsRouted(matrix.role) &&
      format.weight == StoredType::kFp8) {
    return "does not apply the method fbgemm_fp8 to experts";
  }
  if (checkpoint.method == "mxfp4" && model.routing.expert_count == 0) {
    return "applies the method mxfp4 only to experts, and this model has none";
  }
  return "";
}

absl::string_view WhyNotFormat(const Ranks& ranks, const Matrix& matrix) {
  const Format& format = matrix.format;
  if (format.activation == StoredType::kInt4)
    return "has no kernel for int4 activations";
  if (format.activation == StoredType::kInt8 &&
      format.weight == StoredType::kInt8 && format.scaling == Scaling::kGroup) {
    return "has no kernel for int8 activations with int8 weights in groups";
  }
  if (format.weight != StoredType::kFp8) return "";
  if (IsWeightOnly(format) && (!IsNvidia(ranks) || IsRouted(matrix.role))) {
    return "runs FP8 weights with 16-bit activations only in dense layers, and "
           "only on NVIDIA's GPUs";
  }
  if (InfoOf(ranks.arch).has_fp8) return "";
  if (ranks.deployment.force_triton) {
    return "has no Triton kernel for FP8 on a GPU without FP8 instructions, so "
           "force_triton cannot be set";
  }
  if (!IsNvidia(ranks) && format.scaling != Scaling::kBlock) {
    return "has no kernel for FP8 by tensor or by channel on an AMD GPU "
           "without FP8 instructions";
  }
  return "";
}

}  // namespace

std::optional<Refusal> FindRefusal(
    const Ranks& ranks,
    absl::string_view (*why_not)(const Ranks& ranks, const Matrix& matrix)) {
  const Model& model = ranks.model;
  if (model.description)
    return std::nullopt;  // It has the engine's own verdicts.
  if (ranks.engine.support.unknown_types.Has(model)) {
    return Refusal{Refusal::Cause::kModelType, "does not know this model_type"};
  }
  if (HasIndexer(model) && GenerationOf(ranks) < 9 &&
      !HasAiterKernels(ranks.arch)) {
    return Refusal{Refusal::Cause::kAttention,
                   "has no kernel for sparse attention on this GPU"};
  }
  if (!model.checkpoint.flaw.empty())
    return Refusal{Refusal::Cause::kFormat, model.checkpoint.flaw};
  for (const Matrix& matrix : model.matrices) {
    absl::string_view reason = WhyNotMethod(model, matrix);
    if (!reason.empty()) return Refusal{Refusal::Cause::kFormat, reason};
    reason = WhyNotFormat(ranks, matrix);
    if (reason.empty()) reason = why_not(ranks, matrix);
    if (!reason.empty())
      return Refusal{
          Refusal::Cause::kFormat, reason,
          matrix.format.scaling == Scaling::kNone ? nullptr : &matrix};
  }
  return std::nullopt;
}

bool SuitsMarlin(const Format& format) {
  const int64_t group = format.block_k;
  return !format.zero_points &&
         (group == 0 || group == 32 || group == 64 || group == 128);
}

}  // namespace tileplan::llm
