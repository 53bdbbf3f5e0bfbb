#include "server/llm/placement/launch.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tileplan::llm {

LaunchCommand LaunchCommandOf(const Ranks& ranks) {
  const Model& model = ranks.model;
  const EngineRules& engine = ranks.engine;
  LaunchCommand command;
  engine.launch.add_flags(
      {model, ranks.deployment, ranks.expert_part_count,
       ranks.TowerResists() && !engine.layout.always_cut_tower.Has(model)},
      command);
  // Every engine spells these alike.
  if (ranks.deployment.HasFp8Cache(model)) {
    command.Add("--kv-cache-dtype", "fp8_e4m3");
  } else if (model.prefers_fp8_cache) {
    command.Add("--kv-cache-dtype",
                model.dtype == StoredType::kFp16 ? "float16" : "bfloat16");
  }
  if (model.quantized_at_load) command.Add("--quantization", "fp8");
  if (!ranks.layout.layer_partition.empty()) {
    command.environment.push_back(
        absl::StrCat(engine.launch.partition_variable, "=",
                     absl::StrJoin(ranks.layout.layer_partition, ",")));
  }
  return command;
}

}  // namespace tileplan::llm
