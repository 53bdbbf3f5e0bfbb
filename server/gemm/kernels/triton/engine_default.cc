#include "server/gemm/kernels/triton/engine_default.h"

namespace tileplan::kernels {
namespace {

KernelConfig Config(Mnk tile, int32_t warps, int32_t stages, int32_t group) {
  return {.tile = tile,
          .grid_strategy = GridStrategy::kDataParallel,
          .num_warps = warps,
          .num_stages = stages,
          .split_k = 1,
          .group_size_m = group};
}

int64_t BlockN(const GemmFormat& format) {
  return format.scale_block_n > 1 ? format.scale_block_n : format.scale_block_k;
}

KernelConfig ExpertDefault(const Target& target, const Problem& problem) {
  const GemmFormat& format = problem.format;
  const int64_t m = problem.shape.m;
  const int32_t stages = target.is_nvidia ? 3 : 2;
  if (IsScaled(format)) {
    const bool is_tiny = target.is_nvidia && m <= 8 && BlockN(format) % 64 == 0;
    return Config({m <= 64 ? 16 : 64, is_tiny ? 64 : BlockN(format),
                   format.scale_block_k},
                  4, is_tiny && m <= 4 ? 4 : stages, m <= 16 ? 1 : 32);
  }
  if (HasGroupedIntegers(format)) {
    return Config({m <= 20   ? 16
                   : m <= 40 ? 32
                             : 64,
                   m == 1 ? 32 : 64, m == 1 ? 64 : 32},
                  4, stages, 1);
  }
  const bool is_fp8 = Bits(format.a.type) == 8 && !IsInteger(format.a.type);
  return Config({m <= 32    ? 16
                 : m <= 96  ? 32
                 : m <= 512 ? 64
                            : 128,
                 m <= 64 ? 64 : 128, is_fp8 || m <= 64 ? 128 : 64},
                m <= 128 ? 4 : 8, target.is_nvidia && m <= 32 ? 4 : stages,
                m / problem.experts.Local() > 128 ? 16 : 1);
}

}  // namespace

std::optional<KernelConfig> EngineDefault(const Target& target,
                                          const Problem& problem) {
  if (target.kernel == Kernel::kTritonMoe)
    return ExpertDefault(target, problem);
  const GemmFormat& format = problem.format;
  if (target.kernel != Kernel::kTriton || !IsScaled(format))
    return std::nullopt;
  return Config({64, BlockN(format), format.scale_block_k}, 4, 2, 32);
}

}  // namespace tileplan::kernels
