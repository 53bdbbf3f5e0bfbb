// How vLLM deals a bucket of its cache, which has all the layers of one kind,
// into groups whose blocks are about equally large. From
// v1/core/kv_cache_planning.py.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_VLLM_DEALING_H_
#define TILEPLAN_SERVER_LLM_ENGINE_VLLM_DEALING_H_

#include <vector>

#include "server/llm/engine/vllm/groups.h"

namespace tileplan::llm {

// Pages are made equal, by longer blocks where that comes out even and else by
// padding. Groups are as large as the smallest bucket, or the largest if near.
std::vector<CacheGroup> UniformGroups(std::vector<CacheGroup> buckets);

// Pages stay unequal, and a block holds one of each size for several layers.
std::vector<CacheGroup> PackedGroups(const std::vector<CacheGroup>& buckets);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_VLLM_DEALING_H_
