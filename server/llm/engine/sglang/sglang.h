#ifndef TILEPLAN_SERVER_LLM_ENGINE_SGLANG_SGLANG_H_
#define TILEPLAN_SERVER_LLM_ENGINE_SGLANG_SGLANG_H_

#include <span>

#include "server/llm/engine/rules.h"

namespace tileplan::llm {

// From the oldest to the newest.
std::span<const EngineRules> SglangReleases();

// The release that plans are made for, unless the user names another.
const EngineRules& Sglang();

// Each file of this folder fills in its part of the rules.
void AddSglangBackendRules(EngineRules& rules);
void AddSglangLaunchRules(EngineRules& rules);
void AddSglangMemoryRules(EngineRules& rules);
void AddSglangServingRules(EngineRules& rules);
void AddSglangSupportRules(EngineRules& rules);

// It does on AMD's GPUs, whether or not aiter is switched on.
bool AttendsWithAiter(const Ranks& ranks);

// Whether it gives the cache FP8 where the user names no type.
bool HasFp8CacheUnasked(const Ranks& ranks);

// Its usual kernel for Nemotron's experts either deals them all or cuts them
// all.
bool MustAvoidFlashInfer(const Ranks& ranks);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_SGLANG_SGLANG_H_
