// SGLang divides its cache once, as it starts: into a pool of tokens, and for
// some models a pool for sliding windows or a pool of states.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_SGLANG_POOLS_H_
#define TILEPLAN_SERVER_LLM_ENGINE_SGLANG_POOLS_H_

#include <memory>

#include "server/llm/engine/ranks.h"
#include "server/llm/engine/settings.h"

namespace tileplan::llm {

// Follows kv_cache_configurator.py and pool_configurator.py. The layout is
// legal.
std::unique_ptr<CachePlanner> NewPoolPlanner(const Ranks& ranks);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_SGLANG_POOLS_H_
