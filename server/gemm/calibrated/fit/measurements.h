// What was run on real GPUs, from CSV files in the schema of
// docs/calibration.md.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENTS_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENTS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/gemm/calibrated/calibration.h"

namespace tileplan::calibrated {

inline constexpr int kFoldCount = 5;

// One problem: a sweep's timings of it, or the one config that a tuner kept.
struct Case {
  // All problems of one weight are in one fold.
  int Fold() const;

  std::string file;  // Without its folder.
  std::string source;
  std::string family;
  bool is_winner = false;
  TimedProblem timed;  // A winner's time is 0 if it was not given.
};

struct Measurements {
  std::vector<Case> cases;   // By file.
  int64_t flagged_rows = 0;  // Left out, as their origin distrusts them.
  int64_t unknown_model_rows =
      0;  // Left out: expert winners with no hidden size.
};

// Each path is a file, or a folder of *.csv. A file holds winners if its name
// starts with "winners". The order of rows makes no difference.
absl::StatusOr<Measurements> ReadMeasurements(
    std::span<const std::string> paths);

// The sweeps' problems, each once, with the median of repeated timings.
std::vector<TimedProblem> TimedProblems(std::span<const Case* const> cases);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENTS_H_
