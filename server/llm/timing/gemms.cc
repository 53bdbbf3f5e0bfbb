#include "server/llm/timing/gemms.h"

namespace tileplan::llm {
namespace {

GemmFormat GemmFormatOf(const Format& format, StoredType dtype, Arch arch) {
  const bool fnuz = InfoOf(arch).fp8_is_fnuz;
  const StoredTypeInfo& weight = InfoOf(format.weight);
  GemmFormat out = {
      .a = {.type = WithFp8Flavour(InfoOf(format.activation).element, fnuz)},
      .b = {.type = WithFp8Flavour(weight.element, fnuz),
            .mx_block = weight.mx_block},
      .out_type = format.scaling == Scaling::kNone ? weight.element
                                                   : InfoOf(dtype).element};
  if (weight.mx_block == 0) {
    out.scale_block_n = format.block_n;
    out.scale_block_k = format.block_k;
  }
  // Narrow weights are widened before they are multiplied.
  if (Bits(format.weight) < Bits(format.activation))
    out.instruction_type = out.a.type;
  return out;
}

// The GEMM of `weight` in `format`, on the backend that the engine gives it.
Gemm MakeGemm(const Ranks& ranks, const Weight& weight, Format format,
              const GemmShape& shape) {
  const Deployment& deployment = ranks.deployment;
  const Arch arch = deployment.device.arch;
  // An engine widens FP8 weights where the matrix units cannot take them.
  const bool lacks_instructions =
      format.activation == StoredType::kFp8 && !InfoOf(arch).has_fp8;
  if (lacks_instructions) format.activation = ranks.model.dtype;
  const bool is_routed = IsRouted(weight.role);
  const GemmKind kind = {.format = format,
                         .lacks_instructions = lacks_instructions,
                         .is_batched = shape.batch > 1,
                         .has_shrunk_blocks = weight.refined_blocks};
  const PlatformRules& platform = deployment.Platform();
  return {.name = weight.name,
          .role = weight.role,
          .problem = {shape, GemmFormatOf(format, ranks.model.dtype, arch)},
          .format = format,
          .bias = weight.bias,
          .layer_count = weight.layer_count,
          .backend = &InfoOf(is_routed ? platform.expert_backend(ranks, kind)
                                       : platform.dense_backend(ranks, kind))};
}

Gemm MakeExperts(const Ranks& ranks, const Weight& up) {
  const Routing& routing = ranks.model.routing;
  const int64_t fused = routing.fused ? routing.fusable_count : 0;
  Gemm gemm = MakeGemm(ranks, up, up.format,
                       {.n = up.n / (routing.gated ? 2 : 1), .k = up.k});
  gemm.name = "experts";
  gemm.problem.experts = {.count = routing.expert_count + fused,
                          .per_token = routing.experts_per_token + fused,
                          .local_count = up.expert_count,
                          .ungated = !routing.gated};
  // One config serves both GEMMs, so its step must suit w2's blocks too.
  if (up.refined_blocks) gemm.problem.format.scale_block_k = up.format.block_n;
  return gemm;
}

// In decode, attention runs in the latent space. The weight takes each head's
// query there, and brings its output back. Engines keep 16-bit copies for this.
void AddAbsorbed(const Ranks& ranks, const Weight& weight,
                 std::vector<Gemm>& gemms) {
  const auto add = [&](const char* suffix, Phase phase, const Format& format,
                       const GemmShape& shape) {
    Gemm& gemm = gemms.emplace_back(MakeGemm(ranks, weight, format, shape));
    gemm.name += suffix;
    gemm.phase = phase;
  };
  const Format plain = Unquantized(ranks.model.dtype);
  const int64_t heads = weight.group_count;
  const int64_t key_rows = weight.absorbed_key_rows;
  add("", Phase::kPrefill, weight.format, {.n = weight.n, .k = weight.k});
  add(".keys", Phase::kDecode, plain,
      {.n = weight.k, .k = key_rows, .batch = heads});
  add(".values", Phase::kDecode, plain,
      {.n = weight.n / heads - key_rows, .k = weight.k, .batch = heads});
}

}  // namespace

std::vector<Gemm> GemmsOf(const Ranks& ranks,
                          const std::vector<Weight>& weights) {
  std::vector<Gemm> gemms;
  for (const Weight& weight : weights) {
    if (weight.absorbed_key_rows > 0) {
      AddAbsorbed(ranks, weight, gemms);
    } else if (weight.role == Role::kExpertUp) {
      gemms.push_back(MakeExperts(ranks, weight));
    } else if (weight.role != Role::kEmbedding &&
               weight.role != Role::kExpertDown) {
      const int64_t batch = weight.group_count;
      gemms.push_back(
          MakeGemm(ranks, weight, weight.format,
                   {.n = weight.n / batch, .k = weight.k, .batch = batch}));
    }
  }
  return gemms;
}

}  // namespace tileplan::llm
