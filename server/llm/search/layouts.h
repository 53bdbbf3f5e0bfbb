// The layouts that are worth trying on some number of GPUs.

#ifndef TILEPLAN_SERVER_LLM_SEARCH_LAYOUTS_H_
#define TILEPLAN_SERVER_LLM_SEARCH_LAYOUTS_H_

#include <cstdint>
#include <vector>

#include "server/llm/engine/layout.h"
#include "server/llm/engine/rules.h"

namespace tileplan::llm {

// From the most tensor parallelism down, which is how people try them.
std::vector<Layout> LayoutsOn(const Model& model, const EngineRules& engine,
                              int64_t gpu_count);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SEARCH_LAYOUTS_H_
