#include "server/llm/timing/gemms.h"

#include <utility>

namespace tileplan::llm {
namespace {

GemmFormat GemmFormatOf(const Format& format, StoredType dtype, Arch arch) {
  const bool fnuz = InfoOf(arch).fp8_is_fnuz;
  const StoredTypeInfo& weight = InfoOf(format.weight);
  GemmFormat out = {
      .a = {.type = WithFp8Flavour(InfoOf(format.activation).element, fnuz),
            .mx_block = InfoOf(format.activation).mx_block},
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

// The GEMM of `weight`, on the backend that the engine gives it.
Gemm MakeGemm(const Ranks& ranks, const Weight& weight,
              const GemmShape& shape) {
  const Arch arch = ranks.arch;
  const StoredType dtype = ranks.model.dtype;
  Format format = weight.format;
  // An engine widens FP8 weights where the matrix units cannot take them.
  const bool lacks_instructions =
      format.activation == StoredType::kFp8 && !InfoOf(arch).has_fp8;
  if (weight.execution == Execution::kWeightOnly &&
      (format.weight == StoredType::kFp8 || lacks_instructions ||
       IsMicroscaled(format)))
    format.activation = dtype;
  if (weight.execution >= Execution::kEmulated) format = Unquantized(dtype);
  const bool is_routed = IsRouted(weight.role);
  const GemmKind kind = {.format = format,
                         .lacks_instructions = lacks_instructions,
                         .is_batched = shape.batch > 1,
                         .has_shrunk_blocks = weight.refined_blocks};
  const PlatformRules& platform = ranks.deployment.Platform();
  Gemm gemm = {
      .name = weight.name,
      .role = weight.role,
      .problem = {shape, GemmFormatOf(format, dtype, arch)},
      .format = format,
      .bias = weight.bias,
      .layer_count = weight.layer_count,
      .backend = &InfoOf(is_routed ? platform.expert_backend(ranks, kind)
                                   : platform.dense_backend(ranks, kind))};
  if (weight.execution < Execution::kEmulated || weight.format == format)
    return gemm;
  gemm.plain_backend =
      std::exchange(gemm.backend, &InfoOf(Backend::kEmulation));
  // vLLM's kernel for NVFP4 experts widens only what it multiplies, as it goes.
  if (weight.execution == Execution::kEmulated &&
      !(is_routed && weight.format.weight == StoredType::kNvfp4))
    gemm.widening_bytes = StoredBytes(weight.format, weight.n, weight.k) +
                          StoredBytes(format, weight.n, weight.k);
  return gemm;
}

Gemm MakeExperts(const Ranks& ranks, const Weight& up) {
  const Routing& routing = ranks.model.routing;
  const int64_t fused = routing.fused ? routing.fusable_count : 0;
  Gemm gemm =
      MakeGemm(ranks, up, {.n = up.n / (routing.gated ? 2 : 1), .k = up.k});
  gemm.name = "experts";
  gemm.problem.experts = {.count = routing.expert_count + fused,
                          .per_token = routing.experts_per_token + fused,
                          .local_count = up.expert_count,
                          .ungated = !routing.gated};
  // w2 is as large as one half of w13.
  gemm.widening_bytes =
      gemm.widening_bytes * up.expert_count * (routing.gated ? 3 : 4) / 2;
  // One config serves both GEMMs, so its step must suit w2's blocks too.
  if (up.refined_blocks) gemm.problem.format.scale_block_k = up.format.block_n;
  return gemm;
}

// In decode, attention runs in the latent space. The weight takes each head's
// query there, and brings its output back. Engines keep 16-bit copies for this.
void AddAbsorbed(const Ranks& ranks, const Weight& weight,
                 std::vector<Gemm>& gemms) {
  const auto add = [&](const char* suffix, Phase phase, const Weight& copy,
                       const GemmShape& shape) {
    Gemm& gemm = gemms.emplace_back(MakeGemm(ranks, copy, shape));
    gemm.name += suffix;
    gemm.phase = phase;
  };
  Weight plain = weight;
  plain.format = Unquantized(ranks.model.dtype);
  plain.execution = Execution::kNative;
  const int64_t heads = weight.group_count;
  const int64_t key_rows = weight.absorbed_key_rows;
  add("", Phase::kPrefill, weight, {.n = weight.n, .k = weight.k});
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
          MakeGemm(ranks, weight,
                   {.n = weight.n / batch, .k = weight.k, .batch = batch}));
    }
  }
  return gemms;
}

}  // namespace tileplan::llm
