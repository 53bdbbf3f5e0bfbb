// How to start an engine so that it does what the plan says.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_LAUNCH_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_LAUNCH_H_

#include "server/llm/engine/launch_command.h"
#include "server/llm/engine/ranks.h"

namespace tileplan::llm {

// For the first `most_nodes` of a legal layout's nodes.
LaunchCommand LaunchCommandOf(const Ranks& ranks, const Settings& settings,
                              int64_t most_nodes = kMaxGpus,
                              Duty duty = Duty::kBoth);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_LAUNCH_H_
