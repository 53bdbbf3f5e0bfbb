#include "server/gemm/kernels/footprint.h"

#include <algorithm>
#include <cmath>

#include "server/base/arithmetic.h"

namespace tileplan::kernels {
namespace {

constexpr double kRegisterBytes = 4;
constexpr double kRegisterGranule = 8;
// Keeps rounding error from deciding a value that lies exactly on a step.
constexpr double kRoundingSlack = 1e-6;

double LaneRegisters(const Target& target, const GemmFormat& format,
                     const KernelConfig& config, const Footprint& footprint) {
  const double lanes = Real(target.core->lanes * config.num_warps);
  const double accumulators = Real(config.tile.m * config.tile.n) / lanes;
  const double staged = footprint.BufferBytes() / kRegisterBytes / lanes;
  const double fragments = footprint.fragment_bytes / kRegisterBytes / lanes;
  const double scaled = IsScaled(format) ? 1 : 0;
  if (IsTriton(target.kernel) && !target.is_nvidia) {
    // Regressed on 60 kernels that Triton 3.6.0 compiled for gfx942. The median
    // error is 4.5%.
    return 30 + (1.1 + 1.8 * scaled) * accumulators + 1.4 * staged +
           0.8 * fragments;
  }
  // An unmeasured guess. NVIDIA's loads mostly bypass the registers.
  return 32 + (1 + 0.5 * scaled) * accumulators +
         (target.is_nvidia ? staged / 4 : staged);
}

double BufferCount(const Target& target, const KernelConfig& config) {
  const bool is_full_rate =
      std::max(config.tile.m, kInstructionSide) >= target.core->full_rate_rows;
  return std::max(
      1, config.num_stages - (target.copies_async && is_full_rate ? 0 : 1));
}

}  // namespace

Footprint FootprintOf(const Target& target, const GemmFormat& format,
                      const KernelConfig& config) {
  const Core& core = *target.core;
  const Mnk& tile = config.tile;
  const double a = Bytes(format.a.type);
  const double b = Bytes(format.b.type);
  const double warps = config.num_warps;
  // Each warp reads the edges of its own square of the tile.
  const double edges =
      2 * std::sqrt(Real(std::max(tile.m, kInstructionSide) * tile.n) * warps);
  Footprint footprint = {
      .a_bytes = Real(tile.m * tile.k) * a,
      .b_bytes = Real(tile.n * tile.k) * b,
      .fragment_bytes = edges * Real(tile.k) * std::max(a, b)};

  const double wanted = LaneRegisters(target, format, config, footprint);
  const double pool = Real(core.register_kib * 1024) /
                      (kRegisterBytes * Real(kSimdsPerCu * core.lanes));
  const double allowed =
      std::min(kSimdsPerCu * pool / warps, Real(core.max_lane_registers));
  const double granted =
      kRegisterGranule *
      std::max(1.0, std::ceil(std::min(wanted, allowed) / kRegisterGranule -
                              kRoundingSlack));
  const double warp_slots =
      std::min(kSimdsPerCu * std::floor(pool / granted), Real(core.max_warps));
  const double lds_bytes =
      BufferCount(target, config) * footprint.BufferBytes();
  footprint.spill_share = std::max(wanted / allowed - 1, 0.0);
  footprint.residents =
      std::max(1.0, std::min(std::floor(warp_slots / warps),
                             std::floor(Real(target.lds_bytes) / lds_bytes)));
  return footprint;
}

}  // namespace tileplan::kernels
