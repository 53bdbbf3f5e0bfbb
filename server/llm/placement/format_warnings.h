// Where an engine does not multiply in the format that a checkpoint was made
// for.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_FORMAT_WARNINGS_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_FORMAT_WARNINGS_H_

#include <string>
#include <vector>

#include "server/llm/engine/ranks.h"
#include "server/llm/placement/weights.h"

namespace tileplan::llm {

// `weights` are those of the whole model on rank 0.
void WarnOfFormats(const Ranks& ranks, const std::vector<Weight>& weights,
                   std::vector<std::string>& notes);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_FORMAT_WARNINGS_H_
