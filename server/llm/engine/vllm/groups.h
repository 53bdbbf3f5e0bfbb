// How vLLM sorts a model's layers into the groups of its cache.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_VLLM_GROUPS_H_
#define TILEPLAN_SERVER_LLM_ENGINE_VLLM_GROUPS_H_

#include <cstdint>
#include <vector>

#include "server/llm/engine/ranks.h"

namespace tileplan::llm {

// Layers of one group whose pages are the same size.
struct Pages {
  Layers layers;
  int64_t bytes = 0;
};

struct CacheGroup {
  enum class Kind : uint8_t { kFull, kWindow, kChunk, kState, kRing };

  Kind kind = Kind::kFull;
  int64_t block_tokens = 0;
  int64_t span_tokens = 0;  // Of a window or a chunk.
  std::vector<Pages> pages;
};

// Over the whole model, whatever its stages.
std::vector<CacheGroup> CacheGroupsOf(const Ranks& ranks);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_VLLM_GROUPS_H_
