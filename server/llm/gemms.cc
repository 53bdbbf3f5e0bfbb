#include "server/llm/gemms.h"

#include <algorithm>

namespace tileplan::llm {
namespace {

// An engine widens FP8 weights where the matrix units cannot take them.
Scheme SchemeOn(Arch arch, DataType dtype, Scheme scheme) {
  if (scheme.activation_type == DataType::kF8 && !HasFp8Instructions(arch)) {
    scheme.activation_type = dtype;
  }
  return scheme;
}

GemmFormat FormatOf(const Scheme& scheme, DataType dtype, Arch arch) {
  const bool fnuz = InfoOf(arch).fp8_is_fnuz;
  GemmFormat format = {
      .a = {.type = WithFp8Flavour(scheme.activation_type, fnuz)},
      .b = {.type = WithFp8Flavour(scheme.weight_type, fnuz)},
      .out_type =
          scheme.scaling == Scaling::kNone ? scheme.weight_type : dtype};
  if (IsMxfp4(scheme)) {
    format.b.mx_block = kMxBlock;
  } else {
    format.scale_block_n = scheme.block_n;
    format.scale_block_k = scheme.block_k;
  }
  // Narrow weights are widened before they are multiplied.
  if (Bits(format.b.type) < Bits(format.a.type)) {
    format.instruction_type = format.a.type;
  }
  return format;
}

Backend DenseBackend(const Scheme& scheme, const Deployment& deployment) {
  if (scheme.weight_type != scheme.activation_type) return Backend::kWeightOnly;
  if (scheme.weight_type == DataType::kF32) return Backend::kBlas;
  if (deployment.aiter) return Backend::kAiter;
  return scheme.scaling == Scaling::kBlock ? Backend::kTritonBlockFp8
                                           : Backend::kBlas;
}

void MakeExperts(const Model& model, const Deployment& deployment,
                 const Weight& up, Gemm& gemm) {
  const Routing& routing = model.routing;
  const int64_t fused = routing.fused ? routing.fusable_count : 0;
  gemm.name = "experts";
  gemm.problem.shape.n /= routing.gated ? 2 : 1;
  gemm.problem.experts = {.count = routing.expert_count + fused,
                          .per_token = routing.experts_per_token + fused,
                          .local_count = up.expert_count,
                          .ungated = !routing.gated};
  // One config serves both GEMMs, so its step must suit w2's blocks too.
  if (up.refined_blocks) gemm.problem.format.scale_block_k = up.scheme.block_n;
  // FP8 that the GPU must widen, and on NVIDIA any narrow weight, goes to a
  // kernel such as Marlin.
  const bool is_widened = gemm.scheme != up.scheme ||
                          (InfoOf(deployment.device.arch).is_nvidia &&
                           up.scheme.weight_type != up.scheme.activation_type);
  gemm.backend = is_widened                       ? Backend::kWeightOnly
                 : RunsOnAiterMoe(up, deployment) ? Backend::kAiterMoe
                 : IsMxfp4(up.scheme)             ? Backend::kTritonMxfp4Moe
                                                  : Backend::kTritonMoe;
}

// In decode, attention runs in the latent space. The weight takes each head's
// query there, and brings its output back. Engines keep 16-bit copies for this.
void AddAbsorbed(const Model& model, const Deployment& deployment,
                 const Weight& weight, Gemm gemm, std::vector<Gemm>& gemms) {
  gemm.phase = Phase::kPrefill;
  gemms.push_back(gemm);
  const int64_t heads = weight.group_count;
  const int64_t key_rows = weight.absorbed_key_rows;
  gemm.phase = Phase::kDecode;
  gemm.scheme = Unquantized(model.dtype);
  gemm.backend = DenseBackend(gemm.scheme, deployment);
  gemm.problem.format =
      FormatOf(gemm.scheme, model.dtype, deployment.device.arch);
  gemm.name = weight.name + ".keys";
  gemm.problem.shape = {.n = weight.k, .k = key_rows, .batch = heads};
  gemms.push_back(gemm);
  gemm.name = weight.name + ".values";
  gemm.problem.shape = {
      .n = weight.n / heads - key_rows, .k = weight.k, .batch = heads};
  gemms.push_back(gemm);
}

}  // namespace

absl::string_view ConfigNote(Backend backend, Engine engine) {
  switch (backend) {
    case Backend::kTritonMoe:
      return engine == Engine::kVllm
                 ? "a JSON file in $VLLM_TUNED_CONFIG_FOLDER"
                 : "a JSON file under $SGLANG_MOE_CONFIG_DIR";
    case Backend::kTritonBlockFp8:
      return "a JSON file inside the engine's installed package";
    case Backend::kBlas:
      return "none: the library picks among its own kernels";
    case Backend::kAiter:
    case Backend::kAiterMoe:
      return "none: aiter's own tuners pick among its kernels";
    case Backend::kTritonMxfp4Moe:
    case Backend::kWeightOnly:
      return "none: this kernel reads no config";
  }
  __builtin_unreachable();
}

bool HasFp8Instructions(Arch arch) {
  return arch == Arch::kGfx942 || arch == Arch::kGfx950 ||
         arch == Arch::kGfx1201 || arch == Arch::kSm90;
}

std::vector<Gemm> GemmsOf(const Model& model, const Deployment& deployment,
                          const std::vector<Weight>& weights) {
  const Arch arch = deployment.device.arch;
  std::vector<Gemm> gemms;
  for (const Weight& weight : weights) {
    if (weight.role == Role::kEmbedding || weight.role == Role::kExpertDown) {
      continue;
    }
    const Scheme scheme = SchemeOn(arch, model.dtype, weight.scheme);
    Gemm gemm = {.name = weight.name,
                 .role = weight.role,
                 .problem = {.shape = {.n = weight.n, .k = weight.k},
                             .format = FormatOf(scheme, model.dtype, arch)},
                 .scheme = scheme,
                 .bias = weight.bias,
                 .layer_count = weight.layer_count,
                 .backend = DenseBackend(scheme, deployment)};
    if (weight.absorbed_key_rows > 0) {
      AddAbsorbed(model, deployment, weight, gemm, gemms);
      continue;
    }
    if (weight.role == Role::kExpertUp) {
      MakeExperts(model, deployment, weight, gemm);
    }
    // The block-FP8 kernel takes no batch.
    if (weight.group_count > 1 && gemm.backend == Backend::kTritonBlockFp8)
      gemm.backend = Backend::kBlas;
    gemm.problem.shape.batch = weight.group_count;
    gemm.problem.shape.n /= weight.group_count;
    gemms.push_back(gemm);
  }
  return gemms;
}

}  // namespace tileplan::llm
