// What a plan takes for granted, and what may still go wrong with it.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_NOTES_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_NOTES_H_

#include <string>
#include <vector>

#include "server/llm/engine/deployment.h"
#include "server/llm/placement/memory.h"
#include "server/llm/placement/weights.h"

namespace tileplan::llm {

// These hold whatever the layout is.
std::vector<std::string> AssumptionsOf(const Model& model,
                                       const Deployment& deployment);

// For a legal layout. `weights` are those of the whole model on rank 0.
std::vector<std::string> WarningsOf(const Ranks& ranks,
                                    const std::vector<Weight>& weights,
                                    const Memory& memory);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_NOTES_H_
