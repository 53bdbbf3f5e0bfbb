// One deployment of a model: whether it loads, what a rank holds and runs, and
// how to launch it.

#ifndef TILEPLAN_SERVER_LLM_PLAN_H_
#define TILEPLAN_SERVER_LLM_PLAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/gemm/selector.h"
#include "server/llm/engine/deployment.h"
#include "server/llm/placement/launch.h"
#include "server/llm/placement/memory.h"
#include "server/llm/placement/violations.h"
#include "server/llm/placement/weights.h"
#include "server/llm/timing/gemms.h"
#include "server/llm/timing/predictor.h"
#include "server/llm/timing/user_runs.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxTokenCounts = 64;

struct PlanOptions {
  int64_t rank = 0;
  std::vector<int64_t> token_counts;  // Empty means no picks.
  std::vector<Workload> workloads;    // Each has passed CheckWorkload.
  std::vector<UserRun> runs;
};

struct PlannedGemm {
  Gemm gemm;
  std::vector<Pick> picks;  // For each token count that could be scored.
};

// With violations, only the assumptions are filled in besides.
struct Plan {
  std::vector<Violation> violations;
  // These three are the rank's. The embedding is a lookup, and not a GEMM.
  std::vector<Weight> weights;
  std::optional<Weight> embedding;
  std::vector<PlannedGemm> gemms;
  Memory memory;
  LaunchCommand launch;
  // For each workload, unless there is no cache or the device cannot be timed.
  std::vector<ServingPoint> serving;
  std::vector<std::string> warnings;
  std::vector<std::string> assumptions;
};

// `deployment` has passed CheckDeployment.
absl::StatusOr<Plan> PlanModel(const Model& model, const Deployment& deployment,
                               const PlanOptions& options,
                               CostModel& cost_model, WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLAN_H_
