// What a plan takes for granted.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_ASSUMPTIONS_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_ASSUMPTIONS_H_

#include <string>
#include <vector>

#include "server/llm/engine/deployment.h"

namespace tileplan::llm {

// These hold whatever the layout is.
std::vector<std::string> AssumptionsOf(const Model& model,
                                       const Deployment& deployment);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_ASSUMPTIONS_H_
