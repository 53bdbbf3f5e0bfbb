#include "server/llm/placement/launch.h"

#include <algorithm>

namespace tileplan::llm {

LaunchCommand LaunchCommandOf(const Ranks& ranks, const Settings& settings,
                              int64_t most_nodes, Duty duty) {
  const LaunchRules& rules = ranks.engine.launch;
  LaunchCommand command;
  Flags shared = rules.shared_flags(ranks, settings, command.environment);
  if (duty != Duty::kBoth)
    ranks.engine.serving.add_duty_flags(ranks, duty, shared);
  for (int64_t node = 0; node < std::min(ranks.NodeCount(), most_nodes);
       ++node) {
    rules.add_node_flags(ranks, node, command.nodes.emplace_back(shared));
  }
  command.has_every_node = ranks.NodeCount() <= most_nodes;
  return command;
}

}  // namespace tileplan::llm
