// Bytes moved, and the time that each level of memory takes to move them.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_MEMORY_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_MEMORY_H_

#include <algorithm>
#include <cstdint>

#include "server/gemm/origami/cache.h"
#include "server/gemm/origami/grid.h"
#include "server/gemm/origami/tile.h"

namespace tileplan::origami {

inline constexpr double kDramLatencyCycles = 200;  // Fitted.

// Whether `count` elements are a whole number of cache lines.
bool FillsWholeLines(DataType type, int64_t count);

// What one workgroup fetches for one step along K, and writes at its end.
double LoadStepBytes(const GemmFormat& format, const Mnk& tile);
double StoreBytes(const GemmFormat& format, const Mnk& tile);

// Each CU has a fixed share of L2's bandwidth, however many others are busy.
double L2StepCycles(const Machine& machine, double load_step_bytes);

// A few CUs cannot saturate the MALL or DRAM.
double BandwidthShare(const Machine& machine, int64_t active_cus);

// For one step along K. The levels work at once, so the slowest sets the pace.
struct MemoryCycles {
  double l2;
  double mall;
  double dram;

  double Slowest() const { return std::max({l2, mall, dram}); }
};

MemoryCycles EstimateMemory(const Machine& machine, const Tile& tile,
                            const Tiling& tiling, const Launch& launch,
                            const CacheReuse& reuse, int64_t batch);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_MEMORY_H_
