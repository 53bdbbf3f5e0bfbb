// Reads the rows of one measurement file, and fills in what they leave unsaid.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENT_CSV_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENT_CSV_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/gemm/calibrated/calibration.h"

namespace tileplan::calibrated {

struct Row {
  std::string source;
  std::string family;
  std::string variant;
  TimedProblem run;  // With one timing, or one failure.
  bool is_near_best = false;
};

struct RowKinds {
  bool are_winners = false;
  bool with_near_best = false;  // Else those are left out, as other flags are.
};

// Gives each row to `take`. Returns notes on what it left out or stood in for.
absl::StatusOr<std::vector<std::string>> ReadRows(
    const std::string& path, RowKinds kinds,
    absl::FunctionRef<void(const Row&)> take);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENT_CSV_H_
