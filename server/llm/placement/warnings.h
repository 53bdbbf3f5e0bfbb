// What may still go wrong with a legal layout, and what its launch gives up.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_WARNINGS_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_WARNINGS_H_

#include <string>
#include <vector>

#include "server/llm/placement/memory.h"
#include "server/llm/placement/weights.h"

namespace tileplan::llm {

// Where the plan rests on another release, checkpoint or GPU than the user's.
std::vector<std::string> SubstitutionsOf(const Ranks& ranks);

// With those. `weights` are those of the whole model on rank 0.
std::vector<std::string> WarningsOf(const Ranks& ranks,
                                    const std::vector<Weight>& weights,
                                    const Memory& memory);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_WARNINGS_H_
