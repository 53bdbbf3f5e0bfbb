// The Origami estimate. Workgroups run in waves, and one workgroup's life is
//
//   prologue | step | step | ... | epilogue
//
// where a step loads the next slice of K while it multiplies the last, and so
// lasts as long as the slower of the two.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_LATENCY_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_LATENCY_H_

#include <cstdint>
#include <tuple>

#include "server/gemm/origami/cache.h"
#include "server/gemm/origami/grid.h"
#include "server/gemm/origami/memory.h"
#include "server/gemm/origami/tile.h"
#include "server/gemm/origami/tiling.h"

namespace tileplan::origami {

// All fitted.
inline constexpr double kStepOverheadCycles = 500;
inline constexpr double kPrologueWeight = 1.5;
inline constexpr double kEpilogueWeight = 2;
inline constexpr double kMergeFixedCycles = 10000;
inline constexpr double kRaggedKCycles = 50000;

// At this ratio of padded to real work, upstream stops counting the padding.
inline constexpr double kIgnoredWaste = 1e9;

// What is left of a prologue or an epilogue when this many workgroups share a
// CU, and hide each other's.
double UnhiddenShare(int64_t resident_workgroups);

// One workgroup's cycles by phase, each with its weight.
struct Phases {
  double prologue;
  double main_loop;
  double conversion;
  double loop_overhead;
  double epilogue;
  double merge;     // Of partial sums, when K is split.
  double ragged_k;  // A last step that is only partly filled.

  double Sum() const {
    return prologue + main_loop + conversion + loop_overhead + epilogue +
           merge + ragged_k;
  }
};

struct Estimate {
  Tiling tiling;
  Launch launch;
  CacheReuse reuse;
  MemoryCycles memory;
  double waste;  // Work with every tile filled, over the real work.
  int64_t loop_steps;
  double store_cycles;  // Of all the CUs that store at once.

  Phases phases;
  double bias;
  double tile_cycles;
  double cycles;
};

// Requires at most kMaxTileCount tiles. Eligibility plays no part.
Estimate EstimateLatency(const Machine& machine, const Tile& tile,
                         const GemmShape& shape);

// Moves an estimate to another M with the same tiling, or to a tile of its
// Family.
void Reestimate(const Machine& machine, const Tile& tile,
                const GemmShape& shape, Estimate& estimate);

// Equal for candidates whose estimates differ in nothing but their occupancy.
inline auto Family(const KernelConfig& c) {
  return std::tuple(c.tile, c.instruction.value_or(Mnk()), c.hand_tuned,
                    c.grid_strategy, c.partial_sum_bytes, c.workspace_bytes);
}

// Less than the cycles at any such M that is no larger than the estimate's.
double LeastCyclesUpTo(const Tile& tile, const Estimate& estimate);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_LATENCY_H_
