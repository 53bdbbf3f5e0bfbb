// Which kernel SGLang gives a GEMM, from its layers/quantization/ and
// arg_groups/model_overrides/, and what that kernel does to the weights.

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
  // Its override for gpt-oss leaves only MXFP4 to aiter.
  if (ranks.model.type == "gpt_oss" && gemm.format.weight != StoredType::kMxfp4)
    return Backend::kTritonMoe;
  return RocmExpertBackend(ranks, gemm);
}

bool PrefersFlashInfer(const Ranks& ranks) {
  const absl::string_view method = ranks.model.checkpoint.method;
  return ranks.model.type == "nemotron_h" && ranks.arch == Arch::kSm90 &&
         !ranks.deployment.force_triton &&
         (method.empty() || method == "modelopt");
}

Backend SglangCudaExperts(const Ranks& ranks, const GemmKind& gemm) {
  const Model& model = ranks.model;
  if (gemm.format.weight == StoredType::kMxfp4) {
    if (model.type == "deepseek_v4") return Backend::kFlashInferMxfp4Moe;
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

ExpertMultiples SglangMxfp4Multiples(const Ranks& ranks) {
  if (ranks.model.activation == Activation::kSilu) return {128, 128};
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
  return ranks.arch != Arch::kSm90 ||
         (!ranks.engine.sglang.has_marlin_mxfp4 && ranks.expert_part_count > 1);
}

Format SglangLoadedFormat(const Ranks& ranks, const Matrix& matrix) {
  const Model& model = ranks.model;
  if (IsRouted(matrix.role) && matrix.format.weight == StoredType::kMxfp4 &&
      WidensMxfp4(ranks)) {
    return Unquantized(model.dtype);
  }
  if (matrix.name.ends_with("wo_a") && !ranks.engine.sglang.suits_deepseek_v4)
    return Unquantized(model.dtype);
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
  if (IsNvidia(ranks) || HasIndexer(model) || model.type == "gemma4_text")
    return false;
  if (!HasLatents(model)) return true;
  const int64_t head_count =
      model.mixers[0].heads.On(ranks.layout.tensor_parallel);
  return head_count == 16 || head_count == 128;
}

void AddSglangBackendRules(EngineRules& rules) {
  rules.rocm.dense_backend = SglangRocmDense;
  rules.rocm.expert_backend = SglangRocmExperts;
  rules.cuda.expert_backend = SglangCudaExperts;
  rules.weights.mxfp4_multiples = SglangMxfp4Multiples;
  rules.weights.plain_width_multiple = SglangWidthMultiple;
  rules.weights.loaded_format = SglangLoadedFormat;
}

}  // namespace tileplan::llm
