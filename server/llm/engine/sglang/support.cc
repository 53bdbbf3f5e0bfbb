// The checkpoints, the lengths and the pipelines that SGLang takes.

#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/refusals.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

// transformers has no config class for two, and SGLang fails on its third.
constexpr absl::string_view kSglangOwnCodeTypes[] = {"mimo", "mimo_v2_flash",
                                                     "nemotron-nas"};

// These are empty if it loads.
absl::string_view WhySglangRefusesMethod(const Ranks& ranks) {
  const absl::string_view method = ranks.model.checkpoint.method;
  if (method == "fbgemm_fp8" && !ranks.engine.sglang.knows_fbgemm) {
    return "does not know the method fbgemm_fp8";
  }
  if (method == "mxfp4" && ranks.model.type != "gpt_oss" &&
      ranks.model.type != "kimi_linear") {
    return "loads the method mxfp4 only for gpt-oss";
  }
  const Checkpoint& checkpoint = ranks.model.checkpoint;
  if (checkpoint.is_mixed && checkpoint.is_in_own_file &&
      ranks.model.type == "nemotron_h")
    return "reads Nemotron's MIXED_PRECISION only from the config's "
           "quantization_config, and not from hf_quant_config.json";
  if (IsNvidia(ranks)) return "";
  if (checkpoint.is_mixed)
    return "loads ModelOpt's MIXED_PRECISION only on NVIDIA's GPUs";
  if (ranks.arch == Arch::kGfx950) return "";
  if (method == "mxfp4")
    return "knows the method mxfp4 on no AMD GPU but gfx950";
  if (method == "modelopt" && !Stores(ranks.model, StoredType::kMxfp8))
    return "knows the method modelopt on no AMD GPU but gfx950";
  return "";
}

absl::string_view WhySglangRefusesMx(const Ranks& ranks, const Matrix& matrix) {
  const Format& format = matrix.format;
  const absl::string_view method = ranks.model.checkpoint.method;
  if (method == "quark") {
    if (format != Mxfp4(StoredType::kMxfp4))
      return "loads no Quark scheme but FP8, and MXFP4 with MXFP4 activations";
    if (ranks.arch == Arch::kGfx950 ||
        (ranks.arch == Arch::kGfx942 && IsRouted(matrix.role)))
      return "";
    return "runs Quark's dense MXFP4 only on gfx950, and its experts on gfx942 "
           "too";
  }
  if (IsNvidia(ranks)) {
    return format.weight == StoredType::kMxfp8 && GenerationOf(ranks) < 10
               ? "runs MXFP8 on no NVIDIA GPU before Blackwell"
               : "";
  }
  if (format.weight == StoredType::kNvfp4)
    return "runs NVFP4 only on NVIDIA's GPUs";
  if (method == "compressed-tensors")
    return "runs compressed-tensors' MXFP4 and MXFP8 only on NVIDIA's GPUs";
  return format.weight == StoredType::kMxfp8 && !HasAiterKernels(ranks.arch)
             ? "runs MXFP8 on no AMD GPU but gfx942 and gfx950"
             : "";
}

absl::string_view WhySglangRefuses(const Ranks& ranks, const Matrix& matrix) {
  const Format& format = matrix.format;
  if (IsMicroscaled(format)) {
    if (const absl::string_view reason = WhySglangRefusesMx(ranks, matrix);
        !reason.empty())
      return reason;
  }
  if (ranks.model.checkpoint.method == "quark" &&
      IsInteger(InfoOf(format.weight).element))
    return "loads none of Quark's integer schemes";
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
  if (HasMixer(ranks.model, Mixer::Kind::kCompressed) &&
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
                      Arch arch) {
  // Only with it are pages long enough for pooled keys.
  if (model.type == "glm5_next_text") return true;
  return Stores(model, StoredType::kMxfp4) &&
         (HasMixer(model, Mixer::Kind::kCompressed) ||
          ((model.checkpoint.method == "quark" ||
            model.type == "kimi_linear") &&
           arch == Arch::kGfx950));
}

// From get_context_length.
int64_t SglangLongestTokens(const Positions& positions) {
  return positions.original_count > 0 ? positions.count
                                      : positions.Scaled(positions.count);
}

// The model's `forward` must take `pp_proxy_tensors`.
bool SglangPipelines(const Model& model) {
  return model.type != "gemma3_text" && model.type != "qwen3_next" &&
         model.type != "mimo" && model.type != "muse_glimmer_text" &&
         !(model.type == "llama4_text" && model.is_multimodal);
}

}  // namespace

void AddSglangSupportRules(EngineRules& rules) {
  rules.support.refusal = SglangRefusal;
  rules.support.needs_aiter = SglangNeedsAiter;
  rules.support.longest_tokens = SglangLongestTokens;
  rules.support.usual_tokens = SglangLongestTokens;
  rules.support.own_code_types = {kSglangOwnCodeTypes};
  rules.layout.pipelines = SglangPipelines;
}

}  // namespace tileplan::llm
