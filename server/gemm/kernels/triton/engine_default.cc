#include "server/gemm/kernels/triton/engine_default.h"

#include <algorithm>

#include "server/gemm/kernels/triton/launch_limits.h"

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

KernelConfig VllmExperts(const Target& target, const Problem& problem) {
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

KernelConfig SglangExperts(const Target& target, const Problem& problem) {
  const GemmFormat& format = problem.format;
  const bool is_few = problem.shape.m <= problem.experts.Local();
  const int32_t stages = target.is_nvidia ? 3 : 2;
  if (Bits(format.a.type) != 8 || IsInteger(format.a.type))
    return is_few ? Config({16, 32, 64}, 4, stages, 1)
                  : Config({64, 64, 32}, 4, stages, 8);
  if (IsScaled(format))
    return Config({64, BlockN(format), format.scale_block_k}, 4, stages, 32);
  if (target.is_nvidia && target.lds_bytes < 128 << 10)
    return is_few ? Config({32, 64, 256}, 4, 4, 1)
                  : Config({64, 128, 256}, 4, 2, 64);
  const int32_t deep = target.is_nvidia ? 4 : 2;
  return is_few ? Config({64, 128, 128}, 4, deep, 1)
                : Config({128, 256, 128}, 8, deep, 32);
}

}  // namespace

std::optional<KernelConfig> EngineDefault(const Target& target,
                                          const Problem& problem,
                                          Baseline baseline) {
  const bool is_vllm = baseline == Baseline::kVllm;
  if (target.kernel == Kernel::kTritonMoe)
    return is_vllm ? VllmExperts(target, problem)
                   : SglangExperts(target, problem);
  const GemmFormat& format = problem.format;
  if (target.kernel != Kernel::kTriton || !IsScaled(format))
    return std::nullopt;
  return Config({64, BlockN(format), format.scale_block_k}, 4, is_vllm ? 2 : 3,
                32);
}

std::vector<KernelConfig> EngineDefaults(const Target& target,
                                         const GemmFormat& format) {
  // One from each range over which a default is fixed.
  constexpr int64_t kTokenCounts[kMostEngineDefaults] = {1,  8,   32,  40, 64,
                                                         96, 128, 512, 513};
  std::vector<KernelConfig> configs;
  for (const int64_t m : kTokenCounts) {
    std::optional<KernelConfig> config = EngineDefault(
        target, {.shape = {.m = m}, .format = format, .experts = {.count = 1}});
    if (!config) break;
    config->group_size_m = 0;
    if (std::ranges::count(configs, *config) == 0 &&
        !CheckLaunch(target, format, *config))
      configs.push_back(*config);
  }
  return configs;
}

}  // namespace tileplan::kernels
