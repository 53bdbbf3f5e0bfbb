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
  if (!ranks.model.routing.gated || ranks.model.activation == Activation::kGelu)
    return Backend::kTritonMoe;
  const bool is_unfused = gemm.format.weight == StoredType::kMxfp4 &&
                          ranks.arch == Arch::kGfx942 &&
                          ranks.model.activation == Activation::kSilu;
  return is_unfused ? Backend::kTritonMxfp4Moe : backend;
}

Backend VllmCudaExperts(const Ranks& ranks, const GemmKind& gemm) {
  const Format& format = gemm.format;
  const bool is_hopper = ranks.arch == Arch::kSm90;
  if (format.weight == StoredType::kMxfp4 && is_hopper &&
      ranks.model.activation == Activation::kClampedSwiglu) {
    return Backend::kTritonMxfp4Moe;
  }
  if (IsWeightOnly(format)) return Backend::kWeightOnlyMoe;
  if (!is_hopper || ranks.deployment.force_triton ||
      format.weight == StoredType::kInt8) {
    return Backend::kTritonMoe;
  }
  bool takes_flashinfer = ranks.engine.vllm.prefers_flashinfer;
  switch (format.scaling) {
    case Scaling::kChannel:
      return Backend::kCutlassMoe;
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

// From mxfp4_round_up_hidden_size_and_intermediate_size.
ExpertMultiples VllmMxfp4Multiples(const Ranks& ranks) {
  if (IsNvidia(ranks)) {
    const bool is_triton = VllmCudaExperts(ranks, {Mxfp4(ranks.model.dtype)}) ==
                           Backend::kTritonMxfp4Moe;
    return is_triton ? ExpertMultiples{1, 64} : ExpertMultiples{256, 128};
  }
  const bool is_fine = ranks.engine.vllm.pads_silu_to_128 &&
                       ranks.model.activation == Activation::kSilu &&
                       (ranks.arch != Arch::kGfx950 || ranks.aiter_moe);
  return is_fine ? ExpertMultiples{128, 128} : ExpertMultiples{256, 256};
}

// From unquantized_round_up_hidden_size_and_intermediate_size.
int64_t VllmWidthMultiple(const Ranks& /*ranks*/, Backend backend,
                          int64_t width) {
  if (backend == Backend::kAiterMoe) return width <= 192 ? 64 : 128;
  return backend == Backend::kFlashInferMoe ? 32 : 1;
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
  rules.weights.mxfp4_multiples = VllmMxfp4Multiples;
  rules.weights.plain_width_multiple = VllmWidthMultiple;
  rules.weights.loaded_format = VllmLoadedFormat;
}

}  // namespace tileplan::llm
