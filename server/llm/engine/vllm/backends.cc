// Which kernel vLLM gives a GEMM, from its fused_moe/oracle/ and
// kernels/linear/, and what that kernel pads.

#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

Backend VllmRocmDense(const Ranks& ranks, const GemmKind& gemm) {
  const Format& format = gemm.format;
  // For 16 bits and for FP8 by tensor, it prefers hipBLASLt before gfx950.
  const bool is_late =
      format.scaling == Scaling::kNone ||
      (format.weight == StoredType::kFp8 && format.scaling == Scaling::kTensor);
  const bool has_input_scale =
      ranks.model.checkpoint.input_scales == Checkpoint::InputScales::kStatic;
  const bool is_ready = ranks.arch == Arch::kGfx950 &&
                        (format.scaling == Scaling::kNone || has_input_scale);
  const bool takes_aiter =
      ranks.aiter && HasAiterKernels(ranks.arch) && !IsWeightOnly(format) &&
      format.weight != StoredType::kFp32 && (!is_late || is_ready);
  return takes_aiter ? Backend::kAiter : RocmDenseBackend(gemm);
}

Backend VllmRocmExperts(const Ranks& ranks, const GemmKind& gemm) {
  const Backend backend = RocmExpertBackend(ranks, gemm);
  if (backend != Backend::kAiterMoe) return backend;
  // It gives aiter none without a gate, nor Gemma's kind of GELU.
  if (!IsMicroscaled(gemm.format) &&
      (!ranks.model.routing.gated ||
       ranks.model.activation == Activation::kGelu))
    return Backend::kTritonMoe;
  if (gemm.format.weight == StoredType::kMxfp8 && ranks.arch == Arch::kGfx950)
    return Backend::kTritonMxMoe;
  const bool is_unfused = ranks.model.checkpoint.method != "quark" &&
                          gemm.format.weight == StoredType::kMxfp4 &&
                          ranks.arch == Arch::kGfx942 &&
                          ranks.model.activation == Activation::kSilu;
  return is_unfused ? Backend::kTritonMxfp4Moe : backend;
}

// On Blackwell, FlashInfer comes first for nearly everything.
Backend VllmBlackwellExperts(const Ranks& ranks, const GemmKind& gemm) {
  const Format& format = gemm.format;
  if (format.scaling == Scaling::kChannel || gemm.has_shrunk_blocks)
    return Backend::kTritonMoe;
  if (format.scaling == Scaling::kBlock && ranks.arch == Arch::kSm120)
    return Backend::kDeepGemmMoe;
  const bool is_passed_over =
      format.scaling == Scaling::kNone
          ? ranks.model.activation == Activation::kClampedSwiglu ||
                (ranks.arch == Arch::kSm120 && ranks.layout.data_parallel > 1)
          : format.scaling == Scaling::kTensor &&
                ranks.model.checkpoint.input_scales !=
                    Checkpoint::InputScales::kStatic;
  return is_passed_over ? Backend::kTritonMoe : Backend::kFlashInferMoe;
}

Backend VllmCudaExperts(const Ranks& ranks, const GemmKind& gemm) {
  const Format& format = gemm.format;
  if (RunsOnOpenAiKernel(ranks, format)) return Backend::kTritonMxfp4Moe;
  if (IsWeightOnly(format)) return Backend::kWeightOnlyMoe;
  if (IsMicroscaled(format)) return Backend::kFlashInferMxMoe;
  if (GenerationOf(ranks) < 9 || ranks.deployment.force_triton ||
      format.weight == StoredType::kInt8) {
    return Backend::kTritonMoe;
  }
  if (GenerationOf(ranks) > 9) return VllmBlackwellExperts(ranks, gemm);
  bool takes_flashinfer = ranks.engine.vllm.prefers_flashinfer;
  switch (format.scaling) {
    case Scaling::kChannel:
      return ranks.model.checkpoint.method == "quark" ? Backend::kTritonMoe
                                                      : Backend::kCutlassMoe;
    case Scaling::kBlock:
      takes_flashinfer = ranks.expert_part_count > 1 && !gemm.has_shrunk_blocks;
      break;
    case Scaling::kTensor:
      takes_flashinfer = ranks.model.checkpoint.input_scales ==
                         Checkpoint::InputScales::kStatic;
      break;
    default:
      break;
  }
  return takes_flashinfer ? Backend::kFlashInferMoe : Backend::kTritonMoe;
}

// From unquantized_round_up_hidden_size_and_intermediate_size.
int64_t VllmWidthMultiple(const Ranks& ranks, Backend backend, int64_t width) {
  if (backend == Backend::kAiterMoe) return width <= 192 ? 64 : 128;
  if (backend != Backend::kFlashInferMoe || ranks.arch == Arch::kSm120)
    return 1;
  return ranks.arch == Arch::kSm90 ? 32 : 128;
}

// It runs packed int4 as weight-only, whatever is asked of int8 activations.
Format VllmLoadedFormat(const Ranks& ranks, const Matrix& matrix) {
  Format format = matrix.format;
  if (format.weight == StoredType::kInt4 &&
      format.activation == StoredType::kInt8)
    format.activation = ranks.model.dtype;
  return format;
}

}  // namespace

void AddVllmBackendRules(EngineRules& rules) {
  rules.rocm.dense_backend = VllmRocmDense;
  rules.rocm.expert_backend = VllmRocmExperts;
  rules.cuda.expert_backend = VllmCudaExperts;
  rules.weights.pads_narrow_experts = true;
  rules.weights.plain_width_multiple = VllmWidthMultiple;
  rules.weights.loaded_format = VllmLoadedFormat;
}

}  // namespace tileplan::llm
