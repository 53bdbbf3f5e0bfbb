// vLLM's cache is one pool of blocks. Its layers are sorted into groups of one
// kind, and a block holds a page of each layer of whichever group takes it. So
// a sequence needs blocks in every group, and a window fewer than full
// attention.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_VLLM_BLOCKS_H_
#define TILEPLAN_SERVER_LLM_ENGINE_VLLM_BLOCKS_H_

#include <memory>

#include "server/llm/engine/ranks.h"
#include "server/llm/engine/settings.h"

namespace tileplan::llm {

// Follows v1/core/kv_cache_planning.py. The layout is legal.
std::unique_ptr<CachePlanner> NewBlockPlanner(const Ranks& ranks);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_VLLM_BLOCKS_H_
