// The user's own benchmarks, and the correction that they come to.

#ifndef TILEPLAN_SERVER_LLM_TIMING_USER_RUNS_H_
#define TILEPLAN_SERVER_LLM_TIMING_USER_RUNS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/engine/deployment.h"
#include "server/llm/timing/correction.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxRuns = 256;

struct UserRun {
  std::string name;  // These two may be empty.
  std::string device_name;
  std::string backend;  // What a benchmark was told that it spoke to.
  std::optional<Layout> layout;
  Workload workload;
  double first_token_ms = 0;  // 0 corrects nothing.
  double token_ms = 0;
  int64_t failed_count = 0;
};

// "runs[2]", or with the run's own name.
std::string NameOf(std::span<const UserRun> runs, size_t index);

// A run that names no device is of the first.
bool RanOn(const UserRun& run, const Device& device, bool is_first_device);

// Adds a warning for each run that is of none of these.
void WarnOfOtherDevices(std::span<const UserRun> runs,
                        std::span<const Device> devices,
                        std::vector<std::string>& warnings);

// From the runs on the deployment's device, which can be timed. One with no
// layout has the deployment's. An error's field is `runs[i]`, or within it.
absl::StatusOr<Correction> CorrectionFrom(std::span<const UserRun> runs,
                                          const Model& model,
                                          const Deployment& deployment,
                                          bool is_first_device,
                                          WorkBudget& budget,
                                          std::vector<std::string>& warnings);

// Says what corrected a prediction. There is at least one run.
std::string CorrectionNote(const Correction& correction, const Device& device);

// Says that `layout` stood in for the runs that have none. Empty if all have
// one.
std::string GuessedLayoutNote(std::span<const UserRun> runs,
                              const Device& device, bool is_first_device,
                              const Layout& layout);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_USER_RUNS_H_
