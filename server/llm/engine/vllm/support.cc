// The checkpoints and the lengths that vLLM takes.

#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/refusals.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

// These two are empty if it loads.
absl::string_view WhyVllmRefusesOnRocm(const Ranks& ranks,
                                       const Matrix& matrix) {
  const Format& format = matrix.format;
  const absl::string_view method = ranks.model.checkpoint.method;
  const bool is_routed = IsRouted(matrix.role);
  if (format.weight == StoredType::kMxfp4 && is_routed &&
      method == "compressed-tensors")
    return "runs compressed-tensors' MXFP4 experts only on NVIDIA's GPUs";
  if (format.weight == StoredType::kNvfp4 && IsWeightOnly(format))
    return "runs NVFP4 with 16-bit activations on Marlin, which is only for "
           "NVIDIA's GPUs";
  if (is_routed && method == "compressed-tensors" && IsPacked(format) &&
      format.scaling != Scaling::kGroup) {
    return "runs compressed-tensors' integer experts on AMD's GPUs only if "
           "they are in groups";
  }
  return "";
}

absl::string_view WhyVllmRefusesQuark(const Ranks& ranks,
                                      const Matrix& matrix) {
  const Format& format = matrix.format;
  const bool is_routed = IsRouted(matrix.role);
  if (format.weight == StoredType::kInt4 &&
      format.activation == StoredType::kFp8 &&
      !(is_routed && ranks.aiter_moe && HasAiterKernels(ranks.arch)))
    return "runs Quark's int4 with FP8 activations only in experts, and only "
           "with aiter";
  if (!IsNvidia(ranks)) return "";
  if (format.weight == StoredType::kFp8 && !InfoOf(ranks.arch).has_fp8)
    return "loads Quark's FP8 on no NVIDIA GPU before sm89";
  const bool has_six_bits = format.weight == StoredType::kMxfp6
                                ? is_routed
                                : format.activation == StoredType::kMxfp6;
  return has_six_bits ? "emulates MXFP6 experts, and MXFP4 with MXFP6 "
                        "activations, only on AMD's GPUs"
                      : "";
}

absl::string_view WhyVllmRefuses(const Ranks& ranks, const Matrix& matrix) {
  const Format& format = matrix.format;
  const Checkpoint& checkpoint = ranks.model.checkpoint;
  if (checkpoint.method == "gptq" && IsPacked(format)) {
    if (checkpoint.reorders_groups && !ranks.engine.vllm.reorders_groups) {
      return "does not load gptq with desc_act";
    }
    if (!SuitsMarlin(format)) return kGptqRefusal;
  }
  if (checkpoint.method == "quark") return WhyVllmRefusesQuark(ranks, matrix);
  if (format.weight == StoredType::kMxfp8 && checkpoint.is_in_own_file &&
      !checkpoint.is_mixed)
    return "reads ModelOpt's MXFP8 only from the config's quantization_config, "
           "and not from hf_quant_config.json";
  if (format.weight == StoredType::kInt4 && Bits(format.activation) == 8 &&
      (!checkpoint.is_packed ||
       (format.activation == StoredType::kFp8 && ranks.arch != Arch::kSm90))) {
    return "runs int4 weights with 8-bit activations only in the format "
           "pack-quantized, and with FP8 ones only on sm90";
  }
  if (IsRouted(matrix.role) && format.weight == StoredType::kInt4 &&
      format.activation == StoredType::kInt8) {
    return "runs int4 experts with int8 activations on no GPU";
  }
  return IsNvidia(ranks) ? "" : WhyVllmRefusesOnRocm(ranks, matrix);
}

std::optional<Refusal> VllmRefusal(const Ranks& ranks) {
  return FindRefusal(ranks, WhyVllmRefuses);
}

// Without it, the indexer stops the first forward pass.
bool VllmNeedsAiter(const Model& model, const EngineRules& engine, Arch arch) {
  return !model.description && HasIndexer(model) &&
         !(arch == Arch::kGfx950 && engine.vllm.indexes_on_gfx950);
}

// From _get_and_verify_max_len.
int64_t VllmLongestTokens(const Positions& positions) {
  return positions.scaling == Positions::Scaling::kStretched
             ? positions.Scaled(positions.count)
             : positions.count;
}

int64_t VllmUsualTokens(const Positions& positions) {
  return positions.scaling == Positions::Scaling::kLongRope &&
                 positions.original_count > 0
             ? positions.original_count
             : VllmLongestTokens(positions);
}

}  // namespace

void AddVllmSupportRules(EngineRules& rules) {
  rules.support.refusal = VllmRefusal;
  rules.support.needs_aiter = VllmNeedsAiter;
  rules.support.longest_tokens = VllmLongestTokens;
  rules.support.usual_tokens = VllmUsualTokens;
}

}  // namespace tileplan::llm
