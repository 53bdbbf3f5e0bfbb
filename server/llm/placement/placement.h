// What the ranks of a legal layout hold, and what may go wrong.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_PLACEMENT_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_PLACEMENT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/placement/memory.h"
#include "server/llm/placement/weights.h"

namespace tileplan::llm {

struct Placement {
  Ranks ranks;
  std::vector<Weight> weights;  // As WholeModelWeights gives them.
  Memory memory;
  std::vector<std::string> warnings;
};

// The layout breaks no rule.
absl::StatusOr<Placement> Place(const Ranks& ranks, WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_PLACEMENT_H_
