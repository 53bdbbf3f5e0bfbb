#include "server/llm/placement/placement.h"

#include <utility>

#include "server/base/error.h"
#include "server/llm/placement/aiter_advice.h"
#include "server/llm/placement/warnings.h"

namespace tileplan::llm {

namespace {

// Empty unless the tower is what keeps the model from fitting.
absl::StatusOr<std::string> AdviseOnTower(const Ranks& ranks,
                                          const Memory& memory,
                                          WorkBudget& budget) {
  if (memory.fits != false || !ranks.model.tower || ranks.model.description ||
      !ranks.engine.layout.leaves_towers_out)
    return "";
  const Model text = WithoutTower(ranks.model);
  TILEPLAN_ASSIGN_OR_RETURN(const Memory smaller,
                            PlanMemory({text, ranks.deployment}, budget));
  return smaller.fits == true
             ? "Without its tower the model fits. To serve text alone, plan "
               "with --language-model-only (language_model_only)."
             : "";
}

}  // namespace

absl::StatusOr<Placement> Place(const Ranks& ranks, WorkBudget& budget) {
  TILEPLAN_ASSIGN_OR_RETURN(Memory memory, PlanMemory(ranks, budget));
  Placement placement = {ranks, WholeModelWeights(ranks), std::move(memory)};
  placement.warnings = WarningsOf(ranks, placement.weights, placement.memory);
  for (const auto advise : {AdviseOnAiter, AdviseOnTower}) {
    TILEPLAN_ASSIGN_OR_RETURN(std::string advice,
                              advise(ranks, placement.memory, budget));
    if (!advice.empty()) placement.warnings.push_back(std::move(advice));
  }
  return placement;
}

}  // namespace tileplan::llm
