#include "server/gemm/origami/stagger.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "server/base/arithmetic.h"

namespace tileplan::origami {
namespace {

constexpr int64_t kAlongM = 0;
constexpr int64_t kAlongN = 1;
constexpr Stagger kOff = {};

// All fitted.
constexpr int64_t kMaxKSteps = 64;
constexpr int64_t kMaxCount = 32;
constexpr int64_t kMaxShift = 5;
constexpr int64_t kMinStrideBytes = 128;
constexpr double kUsableL2Share = 0.95;
constexpr int64_t kLeastUsefulCompromise = 3;

// The log of the steps between two starts, enough to put them a line apart.
int64_t StrideShift(int64_t step_bytes) {
  int64_t shift = 0;
  while (shift < kMaxShift && (step_bytes << shift) < kMinStrideBytes) ++shift;
  return shift;
}

struct DieBlock {
  int64_t rows;
  int64_t columns;
};

// The block of the output that one die's tiles form. A positive wgm fills rows
// of that many columns; a negative one fills columns.
DieBlock LayOutDie(int64_t tile_count, const Tiling& tiling, int64_t wgm) {
  const int64_t most_fast = wgm > 0 ? tiling.columns : tiling.rows;
  const int64_t most_slow = wgm > 0 ? tiling.rows : tiling.columns;
  int64_t fast = std::min(std::abs(wgm), most_fast);
  int64_t slow = std::min(CeilDiv(tile_count, fast), most_slow);
  fast = std::min(std::max(fast, CeilDiv(tile_count, slow)), most_fast);
  if (!Divides(fast, tile_count)) slow = std::min(slow + 1, most_slow);
  return wgm > 0 ? DieBlock{slow, fast} : DieBlock{fast, slow};
}

// For when L2 cannot take the full count along the axis that it prefers.
Stagger Compromise(const Stagger& for_l2, const Stagger& for_mall,
                   const DieBlock& block, double a_pressure,
                   double b_pressure) {
  const bool l2_is_indifferent =
      std::max(a_pressure, b_pressure) < 2 * std::min(a_pressure, b_pressure);
  const bool block_is_skewed = std::max(block.rows, block.columns) >
                               2 * std::min(block.rows, block.columns);
  Stagger chosen = for_mall;
  if (for_l2.axis != for_mall.axis && !(l2_is_indifferent && block_is_skewed)) {
    chosen = for_l2;
    chosen.count = std::bit_ceil(static_cast<uint32_t>(for_l2.count));
  }
  return chosen.count >= kLeastUsefulCompromise ? chosen : kOff;
}

}  // namespace

Stagger ChooseStagger(const Machine& machine, const GemmFormat& format,
                      const GridLayout& layout, int64_t wgm) {
  const Tiling& tiling = layout.tiling;
  const Mnk& tile = layout.tile;
  // Upstream counts whole bytes here, so a sub-byte type weighs nothing.
  const int64_t a_bytes = Bits(format.a.type) / 8;
  const int64_t b_bytes = Bits(format.b.type) / 8;
  const int64_t shift = StrideShift(tile.k * std::min(a_bytes, b_bytes));
  const int64_t starts = tiling.k_steps >> shift;
  if (layout.batch > 1 || tiling.k_steps > kMaxKSteps ||
      layout.grid_size > tiling.per_batch || starts < 2) {
    return kOff;
  }
  const int64_t full_count =
      std::bit_floor(static_cast<uint32_t>(std::min(starts, kMaxCount)));
  if (layout.a_streams) return {kAlongM, full_count, shift};
  if (layout.b_streams) return {kAlongN, full_count, shift};

  // An operand is under pressure when many tiles of a die read it at once.
  const DieBlock block = LayOutDie(TilesPerDie(machine, tiling), tiling, wgm);
  const double a_pressure = Real(block.columns * tile.m * a_bytes) *
                            Real(wgm > 0 ? block.columns : 1);
  const double b_pressure =
      Real(block.rows * tile.n * b_bytes) * Real(wgm > 0 ? 1 : block.rows);
  const bool along_m = b_pressure > a_pressure;
  const Stagger for_l2 = {
      along_m ? kAlongM : kAlongN,
      std::min(full_count, along_m ? block.rows : block.columns), shift};

  // Each distinct start keeps its own slice of the shared operand in L2.
  const double a_slices = Real(block.rows * (along_m ? 1 : for_l2.count));
  const double b_slices = Real(block.columns * (along_m ? for_l2.count : 1));
  const double l2_bytes = Real(tile.k) * (a_slices * Real(tile.m * a_bytes) +
                                          b_slices * Real(tile.n * b_bytes));
  if (l2_bytes > kUsableL2Share * Real(machine.l2_bytes)) return kOff;
  if (for_l2.count == full_count) return for_l2;

  const bool dies_stack_along_m =
      CeilDiv(tiling.rows, block.rows) > CeilDiv(tiling.columns, block.columns);
  const Stagger for_mall = {dies_stack_along_m ? kAlongM : kAlongN, full_count,
                            shift};
  return Compromise(for_l2, for_mall, block, a_pressure, b_pressure);
}

}  // namespace tileplan::origami
