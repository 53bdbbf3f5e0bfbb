// Ways out that keep the layout, and change the engine, the GPU or a setting.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_OTHER_WAYS_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_OTHER_WAYS_H_

#include <vector>

#include "server/llm/placement/violations.h"

namespace tileplan::llm {

// Each one that names an engine, a GPU or a setting has been tried.
void AddOtherWays(const Ranks& ranks, const Breach& breach,
                  std::vector<WayOut>& ways);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_OTHER_WAYS_H_
