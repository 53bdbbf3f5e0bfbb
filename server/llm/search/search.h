// Every legal layout of a model on some number of GPUs.

#ifndef TILEPLAN_SERVER_LLM_SEARCH_SEARCH_H_
#define TILEPLAN_SERVER_LLM_SEARCH_SEARCH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/gemm/selector.h"
#include "server/llm/engine/deployment.h"
#include "server/llm/placement/launch.h"
#include "server/llm/placement/violations.h"
#include "server/llm/timing/step.h"
#include "server/llm/timing/user_runs.h"

namespace tileplan::llm {

enum class LayoutOrder : uint8_t {
  kThroughput,
  kDecodeTime,
  kPrefillTime,
  kKvCapacity,
  kCommunication,
};

struct SearchOptions {
  std::optional<int64_t> gpu_count;  // Unset means the fewest that fit.
  LayoutOrder order = LayoutOrder::kThroughput;
  int64_t decode_token_count = 64;
  int64_t prefill_token_count = 4096;
  Workload workload;  // What is 0 is usual, with `decode_token_count` requests.
  std::vector<UserRun> runs;
};

struct LegalLayout {
  Layout layout;
  std::optional<bool> fits;
  bool spans_nodes = false;  // Whether attention is cut across nodes.
  Memory memory;
  std::optional<int64_t> total_kv_token_count;  // Of all data-parallel groups.
  StepCost decode;
  StepCost prefill;
  std::optional<ServingPoint> serving;
  double doubt = 1;  // As DoubtOf gives it.
  Settings settings;
  LaunchCommand launch;
  std::vector<std::string> warnings;
};

struct RejectedLayout {
  Layout layout;
  std::vector<Violation> violations;  // With no ways out that are layouts.
};

struct Search {
  int64_t gpu_count = 0;
  std::vector<LegalLayout> layouts;  // Best first.
  std::string ordering;              // The rule, in words.
  // The first few, from the most tensor parallelism down.
  std::vector<RejectedLayout> rejected;
  int64_t rejected_count = 0;
  std::vector<std::string> warnings;  // Of the search as a whole.
  std::vector<std::string> assumptions;
};

// `deployment` has passed CheckDeployment. Its layout plays no part.
absl::StatusOr<Search> SearchLayouts(const Model& model, Deployment deployment,
                                     SearchOptions options,
                                     CostModel& cost_model, WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SEARCH_SEARCH_H_
