// One weight's configs over every token count, as few enough ranges for a file.
//
// An engine compares M with every key of a file at each launch, so a file
// cannot hold the hundreds of ranges that PlanKernelTable's exact answer can
// have.

#ifndef TILEPLAN_SERVER_EXPORT_TOKEN_RANGES_H_
#define TILEPLAN_SERVER_EXPORT_TOKEN_RANGES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/gemm/gain.h"
#include "server/gemm/selector.h"

namespace tileplan::exports {

// Near the 18 keys that vLLM's tuner writes.
inline constexpr int64_t kMaxRanges = 16;
// Tiles have stopped growing by here. Larger batches take the last config.
inline constexpr int64_t kLastTokenCount = 16384;

struct TokenRange {
  int64_t max_m = 0;  // From just above the previous range's.
  KernelConfig config;
};

struct TokenRanges {
  std::vector<TokenRange> ranges;
  Basis basis;
  // The mean log of the score over that of the unrestricted pick, with each
  // octave of M weighing the same.
  double predicted_loss = 0;
  std::vector<Gain>
      gains;  // For each range. Empty if the default cannot launch.
  // At every count, the pick or these ranges' config is the engine's default.
  bool is_needless = false;
};

// `selection` names a Triton kernel, and the problem's m plays no part. Gives
// nothing if no config is safe in both engines.
absl::StatusOr<std::optional<TokenRanges>> PlanTokenRanges(
    CostModel& model, const Selection& selection, Problem problem,
    int64_t max_configs, WorkBudget& budget);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_TOKEN_RANGES_H_
