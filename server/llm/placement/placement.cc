#include "server/llm/placement/placement.h"

#include "server/base/error.h"
#include "server/llm/placement/launch.h"
#include "server/llm/placement/notes.h"

namespace tileplan::llm {

absl::StatusOr<Placement> Place(const Ranks& ranks, WorkBudget& budget) {
  TILEPLAN_ASSIGN_OR_RETURN(Memory memory, PlanMemory(ranks, budget));
  Placement placement = {ranks, WholeModelWeights(ranks), std::move(memory),
                         LaunchCommandOf(ranks)};
  placement.warnings = WarningsOf(ranks, placement.weights, placement.memory);
  return placement;
}

}  // namespace tileplan::llm
