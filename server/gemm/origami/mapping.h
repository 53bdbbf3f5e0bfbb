// The order in which workgroups take tiles. Hardware deals workgroups to dies
// in turn; a good mapping gives each die a compact block of the output, so that
// its L2 serves the most reads. It does not change the predicted latency.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_MAPPING_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_MAPPING_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/gemm/config.h"
#include "server/gemm/origami/machine.h"
#include "server/gemm/origami/tiling.h"

namespace tileplan::origami {

// One config, launched on one problem.
struct GridLayout {
  Mnk tile;
  Tiling tiling;
  int64_t batch;
  int64_t grid_size;
  bool a_streams;
  bool b_streams;
};

// Tiles of one product that a die runs at once.
int64_t TilesPerDie(const Machine& machine, const Tiling& tiling);

absl::StatusOr<WorkgroupMapping> MapWorkgroups(const Machine& machine,
                                               const GridLayout& layout,
                                               WorkBudget& budget);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_MAPPING_H_
