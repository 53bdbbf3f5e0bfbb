// How to start an engine so that it does what the plan says.

#ifndef TILEPLAN_SERVER_LLM_LAUNCH_H_
#define TILEPLAN_SERVER_LLM_LAUNCH_H_

#include <string>
#include <vector>

#include "server/llm/deployment.h"
#include "server/llm/model.h"

namespace tileplan::llm {

// As vLLM 0.35.0 and SGLang 1.0.1 spell them.
struct LaunchCommand {
  std::vector<std::string> environment;  // "NAME=value".
  std::vector<std::string> flags;        // One word each.
};

LaunchCommand LaunchCommandOf(const Model& model, const Deployment& deployment);

// Whether tensor parallelism cannot cut the vision tower's heads.
bool VisionTowerResists(const Model& model, const Deployment& deployment);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_LAUNCH_H_
