// How many workgroups to launch. With fewer workgroups than tiles, each takes
// an equal share of all the K steps (Stream-K). With more, several share a tile
// and merge their partial sums.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_GRID_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_GRID_H_

#include <cstdint>

#include "server/gemm/config.h"
#include "server/gemm/origami/machine.h"
#include "server/gemm/origami/tiling.h"

namespace tileplan::origami {

// k_split_aware leaves each workgroup at least this many K steps. Fitted.
inline constexpr int64_t kMinStepsPerSplit = 8;

// Partial sums are merged by a second kernel (parallel), or by the workgroups
// themselves (tree).
enum class Reduction : uint8_t { kTree, kParallel };

Reduction ChooseReduction(const Machine& machine, const KernelConfig& config,
                          const Tiling& tiling);

int64_t GridSize(const Machine& machine, const KernelConfig& config,
                 const Tiling& tiling, Reduction reduction);

// The most work that GridSize can take.
int64_t GridWork(const Machine& machine, const KernelConfig& config);

// How a grid occupies the machine.
struct Launch {
  int64_t grid_size;
  int64_t active_cus;
  int64_t split;  // Workgroups on one tile.
  int64_t waves;  // A nearly empty last wave costs as much as a full one.
};

Launch PlanLaunch(const Machine& machine, const KernelConfig& config,
                  const Tiling& tiling);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_GRID_H_
