#ifndef TILEPLAN_SERVER_LLM_ENGINE_SGLANG_SGLANG_H_
#define TILEPLAN_SERVER_LLM_ENGINE_SGLANG_SGLANG_H_

#include "server/llm/engine/rules.h"

namespace tileplan::llm {

// The release that plans are made for.
const EngineRules& Sglang();

void AddSglangFlags(const LaunchNeeds& needs, LaunchCommand& command);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_SGLANG_SGLANG_H_
