#include "server/gemm/kernels/triton/space.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/gemm/kernels/footprint.h"

namespace tileplan::kernels {
namespace {

// 256x256x64 with 8 warps is estimated 12% over its registers, and does win.
constexpr double kMaxSpillShare = 0.15;
constexpr int64_t kLongestSide = 256;

// The lengths of a step along K.
std::vector<int64_t> Depths(const Target& target, const GemmFormat& format) {
  if (IsScaled(format)) {
    const int64_t power_of_two = format.scale_block_k & -format.scale_block_k;
    return {std::min(power_of_two, kLongestSide)};
  }
  std::vector<int64_t> depths;
  for (int64_t k = target.is_nvidia ? 64 : 16; k <= kLongestSide; k *= 2) {
    // A shorter step compiles with no matrix instructions.
    if (k * Bits(format.a.type) >= 256) depths.push_back(k);
  }
  return depths;
}

// 0 leaves one to the rules of knobs.h.
std::vector<std::pair<int32_t, int32_t>> WarpsAndStages(
    const Target& target, const GemmFormat& format) {
  if (target.is_nvidia)
    return {{4, 2}, {4, 3}, {4, 4}, {4, 5}, {8, 2}, {8, 3}, {8, 4}, {8, 5}};
  // Tuned winners tell the warps apart, and there are none for other types.
  if (target.tries_warps && HasFloatsOf8Or16Bits(format))
    return {{2, 0}, {4, 0}, {8, 0}};
  return {{0, 0}};
}

}  // namespace

std::vector<KernelConfig> OwnSpace(const Target& target,
                                   const GemmFormat& format) {
  const bool is_narrowed =
      !target.is_nvidia && target.kernel == Kernel::kTriton && IsScaled(format);
  const std::vector<int64_t> depths = Depths(target, format);
  const auto knobs = WarpsAndStages(target, format);
  std::vector<KernelConfig> space;
  for (int64_t m = is_narrowed ? 32 : 16; m <= kLongestSide; m *= 2) {
    for (int64_t n = is_narrowed || target.is_nvidia ? 32 : 16;
         n <= kLongestSide; n *= 2) {
      if (is_narrowed && m * n >= 16384) continue;
      for (const int64_t k : depths) {
        for (const auto& [warps, stages] : knobs)
          space.push_back({.tile = {m, n, k},
                           .grid_strategy = GridStrategy::kDataParallel,
                           .num_warps = warps,
                           .num_stages = stages});
      }
    }
  }
  return space;
}

std::optional<Refusal> CheckWorthOffering(const Target& target,
                                          const GemmFormat& format,
                                          const KernelConfig& config) {
  if (auto refusal = CheckLdsWithMargin(target, format, config)) return refusal;
  const double spill_share = FootprintOf(target, format, config).spill_share;
  if (spill_share <= kMaxSpillShare) return std::nullopt;
  return Refusal{
      "SPILLS_REGISTERS",
      absl::StrFormat(
          "is predicted to need %.0f%% more registers than it may have",
          100 * spill_share)};
}

}  // namespace tileplan::kernels
