#include "server/llm/placement/placement.h"

#include <utility>

#include "server/base/error.h"
#include "server/llm/placement/aiter_advice.h"
#include "server/llm/placement/warnings.h"

namespace tileplan::llm {

absl::StatusOr<Placement> Place(const Ranks& ranks, WorkBudget& budget) {
  TILEPLAN_ASSIGN_OR_RETURN(Memory memory, PlanMemory(ranks, budget));
  Placement placement = {ranks, WholeModelWeights(ranks), std::move(memory)};
  placement.warnings = WarningsOf(ranks, placement.weights, placement.memory);
  TILEPLAN_ASSIGN_OR_RETURN(std::string advice,
                            AdviseOnAiter(ranks, placement.memory, budget));
  if (!advice.empty()) placement.warnings.push_back(std::move(advice));
  return placement;
}

}  // namespace tileplan::llm
