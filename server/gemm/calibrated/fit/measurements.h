// What was run on real GPUs, from CSV files in the schema of
// docs/calibration.md.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENTS_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENTS_H_

#include <cstdint>
#include <deque>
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
  int32_t row_count = 0;
  bool from_32 = false;  // Its tuner tried no shorter side along M.
};

struct Measurements {
  std::deque<Case> cases;  // By file.
  // Problems with only those configs that came within 1% of the fastest.
  std::deque<Case> near_best;
  // On files, rows and columns that were left out.
  std::vector<std::string> notes;
};

// Each path is a file, or a folder of *.csv. A file holds winners if its name
// starts with "winners". The order of rows makes no difference.
absl::StatusOr<Measurements> ReadMeasurements(
    std::span<const std::string> paths, bool with_near_best = false);

// The sweeps' problems, each once, with the median of repeated timings.
std::vector<TimedProblem> TimedProblems(std::span<const Case* const> cases);

// How many of the configs that `old` ran on a problem `timed` does not have for
// it. `timed` is from TimedProblems.
int64_t CountMissing(std::span<const TimedProblem> old,
                     std::span<const TimedProblem> timed);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MEASUREMENTS_H_
