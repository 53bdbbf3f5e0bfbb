#include "server/gemm/origami/cache.h"

#include <algorithm>

#include "server/base/arithmetic.h"

namespace tileplan::origami {
namespace {

// All fitted.
constexpr double kLoneTileHitRate = 0.5;
constexpr double kThrashingHitRate = 0.1;
constexpr double kThrashingL2Multiple = 1024;

struct Block {
  int64_t rows;
  int64_t columns;
};

double HitRate(const Block& block, const Mnk& tile) {
  const double distinct = Real(block.rows * tile.m + block.columns * tile.n);
  const double read = Real(block.rows * block.columns * (tile.m + tile.n));
  return 1 - distinct / read;
}

double StepBytes(const Block& block, const Tile& tile) {
  return Real(block.rows) * tile.a_step_bytes +
         Real(block.columns) * tile.b_step_bytes;
}

// A block taller than the output wraps into the next groups of columns.
Block FitToOutput(int64_t height, int64_t width, const Tiling& tiling) {
  if (height <= tiling.rows) return {height, std::min(width, tiling.columns)};
  return {tiling.rows, std::min(width * (1 + FloorDiv(height, tiling.rows)),
                                tiling.columns)};
}

// What is left of `block` once its sides add up to `perimeter`, if the longer
// side is always the one to shorten, and the rows on a tie.
Block Shortened(const Block& block, int64_t perimeter) {
  const int64_t rows =
      std::min(block.rows, std::max(perimeter / 2, perimeter - block.columns));
  return {rows, perimeter - rows};
}

// The largest shortening that L2 holds, or else one tile. Bisects, so that a
// device with a tiny L2 cannot make a candidate slow to score.
Block ShrinkToL2(const Block& block, const Tile& tile, double l2_bytes) {
  if (StepBytes(block, tile) <= l2_bytes) return block;
  int64_t kept = 2;
  int64_t too_large = block.rows + block.columns;
  while (kept + 1 < too_large) {
    const int64_t middle = (kept + too_large) / 2;
    const bool fits = StepBytes(Shortened(block, middle), tile) <= l2_bytes;
    (fits ? kept : too_large) = middle;
  }
  return Shortened(block, kept);
}

double LimitL2HitRate(double block_hit_rate, const Block& block,
                      double output_step_bytes, double l2_bytes) {
  if (block.rows == 1 && block.columns == 1) return kLoneTileHitRate;
  if (output_step_bytes > kThrashingL2Multiple * l2_bytes) {
    return std::min(block_hit_rate, kThrashingHitRate);
  }
  return block_hit_rate;
}

}  // namespace

CacheReuse EstimateReuse(const Machine& machine, const Tile& tile,
                         const Tiling& tiling, const Launch& launch,
                         int64_t batch) {
  const int64_t width = batch > 1 ? 1 : machine.group_width;
  const double l2_bytes = Real(machine.l2_bytes);

  // All dies share the MALL, whose capacity plays no part.
  const Block mall =
      FitToOutput(CeilDiv(launch.active_cus, width), width, tiling);

  // Each die has an L2 of its own.
  const int64_t tiles_per_die =
      CeilDiv(std::min(tiling.per_batch, machine.cu_count),
              launch.split * batch * machine.die_count);
  const int64_t height =
      CeilDiv(tiles_per_die, std::min(width, tiling.columns));
  const Block l2 =
      ShrinkToL2(FitToOutput(height, width, tiling), tile, l2_bytes);

  const double l2_block_hit_rate = HitRate(l2, tile.config.tile);
  return {
      .l2_block_hit_rate = l2_block_hit_rate,
      .l2_hit_rate = LimitL2HitRate(
          l2_block_hit_rate, l2, StepBytes({tiling.rows, tiling.columns}, tile),
          l2_bytes),
      .mall_hit_rate = HitRate(mall, tile.config.tile),
      .mall_block_bytes = StepBytes(mall, tile),
  };
}

}  // namespace tileplan::origami
