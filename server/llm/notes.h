// What a plan takes for granted, and what may still go wrong with it.

#ifndef TILEPLAN_SERVER_LLM_NOTES_H_
#define TILEPLAN_SERVER_LLM_NOTES_H_

#include <string>
#include <vector>

#include "server/llm/deployment.h"
#include "server/llm/memory.h"
#include "server/llm/weights.h"

namespace tileplan::llm {

// These hold whatever the layout is.
std::vector<std::string> AssumptionsOf(const Model& model,
                                       const Deployment& deployment);

// For a legal layout. `weights` are those of the whole model on rank 0.
std::vector<std::string> WarningsOf(const Model& model,
                                    const Deployment& deployment,
                                    const std::vector<Weight>& weights,
                                    const Memory& memory);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_NOTES_H_
