#include "server/llm/placement/launch.h"

namespace tileplan::llm {

LaunchCommand LaunchCommandOf(const Ranks& ranks) {
  const Model& model = ranks.model;
  const EngineRules& engine = ranks.engine;
  LaunchCommand command;
  engine.launch.add_flags(
      {model, ranks.deployment, ranks.expert_part_count,
       ranks.TowerResists() && !engine.layout.always_cut_tower.Has(model)},
      command);
  return command;
}

}  // namespace tileplan::llm
