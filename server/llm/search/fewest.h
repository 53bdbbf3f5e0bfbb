// The fewest GPUs that serve a model.

#ifndef TILEPLAN_SERVER_LLM_SEARCH_FEWEST_H_
#define TILEPLAN_SERVER_LLM_SEARCH_FEWEST_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/engine/deployment.h"

namespace tileplan::llm {

// The sizes that can be had are powers of two within a node, and then whole
// nodes.
int64_t NextGpuCount(int64_t count, int64_t gpus_per_node);

// Of those sizes. Nothing if none up to `most` fits. The device's memory is
// known.
absl::StatusOr<std::optional<int64_t>> FewestGpus(const Model& model,
                                                  Deployment deployment,
                                                  int64_t most,
                                                  WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SEARCH_FEWEST_H_
