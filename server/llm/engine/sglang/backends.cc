// Which kernel SGLang gives a GEMM, from its layers/quantization/ and
// arg_groups/model_overrides/, and what that kernel does to the weights.

#include <algorithm>

#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

Backend SglangRocmDense(const Ranks& ranks, const GemmKind& gemm) {
  const bool takes_aiter = ranks.aiter && HasAiterKernels(ranks.arch) &&
                           !IsWeightOnly(gemm.format) &&
                           gemm.format.weight != StoredType::kFp32;
  return takes_aiter ? Backend::kAiter : RocmDenseBackend(gemm);
}

Backend SglangRocmExperts(const Ranks& ranks, const GemmKind& gemm) {
  const Backend backend = RocmExpertBackend(ranks, gemm);
  if (backend != Backend::kAiterMoe) return backend;
  // Its override for gpt-oss leaves only MXFP4 to aiter.
  if (ranks.model.type == "gpt_oss" && gemm.format.weight != StoredType::kMxfp4)
    return Backend::kTritonMoe;
  if (ranks.model.checkpoint.method == "quark" &&
      gemm.format.scaling == Scaling::kTensor)
    return Backend::kTritonMoe;
  return backend;
}

bool PrefersFlashInfer(const Ranks& ranks) {
  const absl::string_view method = ranks.model.checkpoint.method;
  return ranks.model.type == "nemotron_h" && ranks.arch == Arch::kSm90 &&
         !ranks.deployment.force_triton &&
         (method.empty() || method == "modelopt");
}

Backend SglangCudaExperts(const Ranks& ranks, const GemmKind& gemm) {
  const Model& model = ranks.model;
  if (IsMicroscaled(gemm.format) && !IsWeightOnly(gemm.format))
    return Backend::kFlashInferMxMoe;
  if (gemm.format.weight == StoredType::kMxfp4) {
    if (HasMixer(model, Mixer::Kind::kCompressed))
      return Backend::kFlashInferMxfp4Moe;
    if (!ranks.engine.sglang.has_marlin_mxfp4) return Backend::kTritonMxfp4Moe;
  }
  if (IsWeightOnly(gemm.format)) return Backend::kWeightOnlyMoe;
  if (ranks.has_wide_experts) return Backend::kDeepGemmMoe;
  return PrefersFlashInfer(ranks) && !MustAvoidFlashInfer(ranks)
             ? Backend::kFlashInferMoe
             : Backend::kTritonMoe;
}

// Widened MXFP4 experts keep the padding of their packed form.
int64_t SglangWidthMultiple(const Ranks& ranks, Backend /*backend*/,
                            int64_t /*width*/) {
  return ranks.model.checkpoint.method == "mxfp4" ? 64 : 1;
}

// It emulates nothing: where it has no kernel, it refuses.
Execution SglangMxExecution(const Ranks& ranks, const Format& format,
                            bool /*is_routed*/) {
  const bool has_instructions =
      ranks.arch == Arch::kGfx950 || GenerationOf(ranks) >= 10;
  return has_instructions && !IsWeightOnly(format) ? Execution::kNative
                                                   : Execution::kWeightOnly;
}

ExpertMultiples SglangMxMultiples(const Ranks& ranks, const Format& format) {
  if (format.weight != StoredType::kMxfp4) return {1, 1, format.block_k};
  if (ranks.model.checkpoint.method == "quark")
    return {1, ranks.aiter_moe ? 256 : 1, kMxBlock};
  if (HasMixer(ranks.model, Mixer::Kind::kCompressed) &&
      ranks.arch == Arch::kSm90)
    return {128, 128, 128};
  if (ranks.model.checkpoint.method != "mxfp4" && ranks.model.type != "gpt_oss")
    return {128, 128};
  if (!IsNvidia(ranks)) return {256, 256};
  return ranks.engine.sglang.has_marlin_mxfp4
             ? ExpertMultiples{256, 128,
                               ranks.arch == Arch::kSm90 ? kMxBlock : 1}
             : ExpertMultiples{1, 64};
}

// Where only its plain Triton kernel is left, which takes no MXFP4.
bool WidensMxfp4(const Ranks& ranks) {
  const absl::string_view method = ranks.model.checkpoint.method;
  if (method == "compressed-tensors") return IsNvidia(ranks);
  if (method != "mxfp4") return false;
  if (!IsNvidia(ranks)) return !ranks.aiter_moe;
  if (ranks.model.type != "gpt_oss") return false;  // The launch names Marlin.
  return GenerationOf(ranks) < 9 ||
         (!ranks.engine.sglang.has_marlin_mxfp4 && ranks.expert_part_count > 1);
}

Format SglangLoadedFormat(const Ranks& ranks, const Matrix& matrix) {
  const Model& model = ranks.model;
  if (IsRouted(matrix.role) && matrix.format.weight == StoredType::kMxfp4 &&
      WidensMxfp4(ranks)) {
    return Unquantized(model.dtype);
  }
  if (matrix.name.ends_with("wo_a") &&
      (!ranks.engine.sglang.suits_deepseek_v4 ||
       (SharesSummaries(model) && ranks.arch != Arch::kGfx950)))
    return Unquantized(model.dtype);
  // Without MX instructions it quantises them again, by blocks.
  if (matrix.format.weight == StoredType::kMxfp8 && ranks.arch == Arch::kGfx942)
    return BlockFp8(128, 128);
  // SGLANG_ROCM_GDN_ONLINE_MXFP4, in models/qwen3_5.py.
  if (ranks.aiter && ranks.arch == Arch::kGfx950 &&
      model.type.starts_with("qwen3_5") &&
      matrix.format.scaling == Scaling::kNone &&
      (matrix.name == "linear_attn.in_proj_qkvz" ||
       matrix.name == "linear_attn.out_proj")) {
    return Mxfp4(StoredType::kMxfp4);
  }
  return matrix.format;
}

}  // namespace

bool MustAvoidFlashInfer(const Ranks& ranks) {
  return PrefersFlashInfer(ranks) && ranks.expert_part_count > 1 &&
         ranks.expert_part_count < ranks.layout.tensor_parallel;
}

bool AttendsWithAiter(const Ranks& ranks) {
  const Model& model = ranks.model;
  if (IsNvidia(ranks) || HasIndexer(model) || model.type == "gemma4_text" ||
      model.type == "minimax_m3_vl")
    return false;
  if (!HasLatents(model)) return true;
  const auto latent = std::ranges::find_if(
      model.mixers, [](const Mixer& mixer) { return mixer.latent_size > 0; });
  const int64_t head_count = latent->heads.On(ranks.layout.tensor_parallel);
  return head_count == 16 || head_count == 128;
}

void AddSglangBackendRules(EngineRules& rules) {
  rules.rocm.dense_backend = SglangRocmDense;
  rules.rocm.expert_backend = SglangRocmExperts;
  rules.cuda.expert_backend = SglangCudaExperts;
  rules.weights.mx_multiples = SglangMxMultiples;
  rules.weights.mx_execution = SglangMxExecution;
  rules.weights.plain_width_multiple = SglangWidthMultiple;
  rules.weights.loaded_format = SglangLoadedFormat;
}

}  // namespace tileplan::llm
