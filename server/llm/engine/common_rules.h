// What vLLM and SGLang do alike, since one took the code from the other.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_COMMON_RULES_H_
#define TILEPLAN_SERVER_LLM_ENGINE_COMMON_RULES_H_

#include "server/llm/engine/rules.h"

namespace tileplan::llm {

// Each engine's first release starts from these.
EngineRules CommonRules();

// Those for the cache's type, quantising at load and the stages' layers.
void AddCommonFlags(const LaunchNeeds& needs, LaunchCommand& command);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_COMMON_RULES_H_
