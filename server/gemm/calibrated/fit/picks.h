// Judges picks against the engines' defaults, where all that is known of a
// problem is which configs are good: a tuner's winner, or the near-best ones.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_PICKS_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_PICKS_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/gemm/calibrated/fit/measurements.h"
#include "server/gemm/selector.h"

namespace tileplan::calibrated {

// A way of choosing: a config for each token count of one weight.
struct PickRule {
  std::string name;
  std::function<absl::StatusOr<std::vector<KernelConfig>>(
      CostModel& model, const Selection& selection, const Problem& weight,
      std::span<const int64_t> token_counts)>
      choose;
};

// Each but `steps` is a share of the problems.
struct PickMarks {
  std::string rule;
  double tile = 0;    // It has the sides of a good config.
  double config = 0;  // And its warps and stages.
  double steps =
      0;  // Doublings or halvings of a side, to the closest good tile.
  double nearer = 0;  // In steps, than vLLM's default.
  double further = 0;
  double keeps_default = 0;
};

struct PickReport {
  std::string name;
  int64_t problems = 0;
  std::vector<PickMarks> marks;
};

// Both engines' defaults, and the pick as it is served.
std::vector<PickRule> UsualPickRules();

// By a table to 16,384 tokens, as the plugins ask for.
PickRule TableRule(int64_t max_configs);

// Each problem is judged with the winners of its own model left out of
// `calibration`, at every width and on every board.
absl::StatusOr<std::vector<PickReport>> JudgePicks(
    const Measurements& measurements, const Calibration& calibration,
    std::span<const PickRule> rules);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_PICKS_H_
