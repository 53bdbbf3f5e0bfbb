// Chooses a few rows of a table of losses, so that each column's least loss
// among them has a small sum. This is the k-medians problem, and is solved as
// usual: add the best rows one by one, and then swap rows while that helps.
// That can get stuck, so it is tried from several first rows.

#ifndef TILEPLAN_SERVER_GEMM_SUBSET_H_
#define TILEPLAN_SERVER_GEMM_SUBSET_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"

namespace tileplan {

// For a row that cannot serve a column. Finite, so that sums still compare.
inline constexpr double kProhibitiveLoss = 1e3;

// At most `most` row indices, in ascending order.
absl::StatusOr<std::vector<size_t>> ChooseSubset(
    const std::vector<std::vector<double>>& losses, size_t most,
    WorkBudget& budget);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_SUBSET_H_
