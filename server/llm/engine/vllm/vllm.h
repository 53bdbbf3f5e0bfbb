#ifndef TILEPLAN_SERVER_LLM_ENGINE_VLLM_VLLM_H_
#define TILEPLAN_SERVER_LLM_ENGINE_VLLM_VLLM_H_

#include <cstdint>
#include <span>

#include "server/llm/engine/rules.h"

namespace tileplan::llm {

// From the oldest to the newest.
std::span<const EngineRules> VllmReleases();

// The release that plans are made for, unless the user names another.
const EngineRules& Vllm();

// Each file of this folder fills in its part of the rules.
void AddVllmBackendRules(EngineRules& rules);
void AddVllmLaunchRules(EngineRules& rules);
void AddVllmMemoryRules(EngineRules& rules);
void AddVllmSupportRules(EngineRules& rules);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_VLLM_VLLM_H_
