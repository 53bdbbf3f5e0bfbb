// An estimate of what a rank needs beside its weights and its cache. The terms
// follow what vLLM allocates in its trial step. docs/memory.md gives their
// error on public start-up logs.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_OVERHEAD_H_
#define TILEPLAN_SERVER_LLM_ENGINE_OVERHEAD_H_

#include "server/llm/engine/ranks.h"
#include "server/llm/engine/settings.h"

namespace tileplan::llm {

// For the busiest rank of a legal layout. It has no headroom.
Overhead EstimateOverhead(const Ranks& ranks, const Settings& settings);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_OVERHEAD_H_
