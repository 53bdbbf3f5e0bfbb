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
  if (format.weight == StoredType::kMxfp4) {
    if (!is_routed && ranks.arch != Arch::kGfx950) {
      return "runs dense MXFP4 layers on no AMD GPU but gfx950, except by "
             "emulation with amd-quark";
    }
    if (is_routed && method == "compressed-tensors") {
      return "runs compressed-tensors' MXFP4 experts only on NVIDIA's GPUs";
    }
    if (method == "mxfp4" && ranks.model.type != "gpt_oss" &&
        !(ranks.arch == Arch::kGfx950 && ranks.aiter_moe)) {
      return "runs this model's MXFP4 experts on no AMD GPU but gfx950, and "
             "there only with aiter, except by emulation with amd-quark";
    }
  }
  if (is_routed && method == "compressed-tensors" && IsPacked(format) &&
      format.scaling != Scaling::kGroup) {
    return "runs compressed-tensors' integer experts on AMD's GPUs only if "
           "they are in groups";
  }
  return "";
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
  return HasIndexer(model) &&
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
  rules.support = {.refusal = VllmRefusal,
                   .needs_aiter = VllmNeedsAiter,
                   .longest_tokens = VllmLongestTokens,
                   .usual_tokens = VllmUsualTokens};
}

}  // namespace tileplan::llm
