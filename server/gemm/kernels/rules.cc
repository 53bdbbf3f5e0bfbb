#include "server/gemm/kernels/rules.h"

#include "server/gemm/kernels/launch_limits.h"

namespace tileplan::kernels {
namespace {

// Of vLLM's tuned configs for AMD, 67% for experts and all the dense ones
// agree.
int32_t UsualWarps(const Target& target, const Mnk& tile) {
  if (!IsTriton(target.kernel)) return 4;
  const int64_t area = tile.m * tile.n;
  if (target.kernel == Kernel::kTriton || target.is_nvidia)
    return area >= 16384 ? 8 : 4;
  return area <= 512 ? 2 : area < 8192 ? 4 : 8;
}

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

KernelConfig WithScoredKnobs(const Target& target, const GemmFormat& format,
                             KernelConfig config) {
  if (config.num_warps == 0) config.num_warps = UsualWarps(target, config.tile);
  if (config.split_k == 0) config.split_k = 1;
  if (config.num_stages == 0) {
    config.num_stages = 3;  // Triton's own default for NVIDIA.
    if (!target.is_nvidia || !IsTriton(target.kernel) ||
        CheckLdsWithMargin(target, format, config))
      config.num_stages = 2;
  }
  return config;
}

KernelConfig Completed(const Target& target, const Problem& problem,
                       KernelConfig config) {
  if (!IsTriton(target.kernel)) return config;
  if (config.group_size_m == 0) {
    // Grouping pays once there are row blocks enough to share a weight's tiles.
    const bool groups =
        problem.experts.count == 0 && problem.shape.m > 4 * config.tile.m;
    config.group_size_m = groups ? 32 : 1;
  }
  if (target.is_nvidia) {
    config.waves_per_eu = config.matrix_instr_nonkdim = std::nullopt;
    config.kpack = 0;
    return config;
  }
  config.waves_per_eu = config.waves_per_eu.value_or(0);
  if (InfoOf(target.arch).is_rdna) return config;
  config.matrix_instr_nonkdim =
      config.matrix_instr_nonkdim.value_or(kInstructionSide);
  if (config.kpack == 0) config.kpack = 1;
  return config;
}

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
