// How to start an engine so that it does what the plan says.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_LAUNCH_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_LAUNCH_H_

#include "server/llm/engine/launch_command.h"
#include "server/llm/placement/ranks.h"

namespace tileplan::llm {

LaunchCommand LaunchCommandOf(const Ranks& ranks);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_LAUNCH_H_
