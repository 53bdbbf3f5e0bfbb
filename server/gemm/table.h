// The pick for every M up to a limit, so that a worker can choose a kernel for
// each batch without a call.

#ifndef TILEPLAN_SERVER_GEMM_TABLE_H_
#define TILEPLAN_SERVER_GEMM_TABLE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/gemm/selector.h"

namespace tileplan {

inline constexpr int64_t kMaxTableM = 131072;

// A value for each M above the previous range's, up to and including `max_m`.
struct MRange {
  int64_t max_m = 0;
  int64_t value = 0;
};

struct TableEntry {
  int32_t candidate_index = 0;
  KernelConfig config;

  bool operator==(const TableEntry&) const = default;
};

struct PickTable {
  std::vector<TableEntry> entries;  // In order of first use.
  std::vector<MRange> entry_indices;
  std::vector<MRange> group_sizes;
  // The mean log of predicted time over that of the unrestricted pick, with
  // each octave of M weighing the same.
  double predicted_loss = 0;
  Basis basis;
};

// Covers M from 1 to the checked problem's own. A `max_configs` of 0 is no
// limit.
absl::StatusOr<PickTable> PlanKernelTable(CostModel& model,
                                          const Selection& selection,
                                          const Problem& problem,
                                          int64_t max_configs,
                                          WorkBudget& budget);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_TABLE_H_
