// The grid, workgroup mapping and staggerU for a config already chosen.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_SCHEDULE_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_SCHEDULE_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/gemm/config.h"
#include "server/gemm/origami/machine.h"
#include "server/gemm/problem.h"

namespace tileplan::origami {

struct ScheduleOverrides {
  bool tree_reduction = false;
  std::optional<int64_t> grid_size;    // In place of the strategy's.
  std::optional<int64_t> stagger_wgm;  // In place of the mapping's wgm.
};

// The problem and the config have been checked. Eligibility plays no part.
absl::StatusOr<Schedule> PlanSchedule(const Machine& machine,
                                      const Problem& problem,
                                      const KernelConfig& config,
                                      const ScheduleOverrides& overrides,
                                      WorkBudget& budget);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_SCHEDULE_H_
