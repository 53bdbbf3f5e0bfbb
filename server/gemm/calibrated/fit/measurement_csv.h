// Reads the rows of one measurement file, and fills in what they leave unsaid.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENT_CSV_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENT_CSV_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/gemm/calibrated/fit/measurements.h"

namespace tileplan::calibrated {

struct Row {
  std::string source;
  std::string family;
  std::string variant;
  TimedProblem run;  // With one timing, or one failure.
};

// Counts the rows that it leaves out in `counts`.
absl::StatusOr<std::vector<Row>> ReadRows(const std::string& path,
                                          bool has_winners,
                                          Measurements& counts);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENT_CSV_H_
