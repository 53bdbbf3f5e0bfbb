#include "server/gemm/kernels/triton/knobs.h"

#include "server/gemm/kernels/triton/launch_limits.h"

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

}  // namespace tileplan::kernels
