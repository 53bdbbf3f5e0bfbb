#include "server/llm/placement/other_ways.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/hardware/profiles.h"
#include "server/llm/engine/catalog/catalog.h"

namespace tileplan::llm {
namespace {

class OtherWays {
 public:
  OtherWays(const Ranks& ranks, std::vector<WayOut>& ways)
      : ranks_(ranks), ways_(ways) {}

  void Add(absl::string_view field, std::string description) {
    ways_.push_back({.layout = ranks_.layout,
                     .field = field,
                     .description = std::move(description)});
  }

  void AddSwitches() {
    Deployment trial = ranks_.deployment;
    trial.force_triton = false;
    if (Runs(trial)) Add("force_triton", "leave force_triton unset");
    trial = ranks_.deployment;
    trial.aiter = HasAiterKernels(ranks_.arch);
    trial.aiter_moe.reset();
    if (Runs(trial)) Add("aiter", "turn aiter on, for the experts too");
  }

  void AddEngines() {
    for (const EngineRules* engine : DefaultEngines()) {
      Deployment trial = ranks_.deployment;
      trial.engine = engine;
      if (!Runs(trial)) continue;
      Add(engine->name == ranks_.engine.name ? "engine_version" : "engine",
          absl::StrCat("use ", engine->name, " ", engine->release,
                       ", which runs it on this GPU"));
    }
  }

  void AddDevices() {
    std::vector<std::string> names;
    for (const Device& profile : Profiles()) {
      const Deployment trial = {.device = profile,
                                .engine = &ranks_.engine,
                                .aiter = HasAiterKernels(profile.arch)};
      if (profile.arch != ranks_.arch && Runs(trial))
        names.push_back(profile.name);
    }
    if (!names.empty())
      Add("device",
          absl::StrCat("use a GPU that runs it: ", absl::StrJoin(names, ", ")));
  }

  void AddNodeSize(const Breach& breach) {
    Deployment trial = ranks_.deployment;
    const auto is_of_nodes = [&](const Breach& other) {
      return other.subject == breach.subject;
    };
    // One GPU to a node always divides, and helps nobody.
    while (--trial.gpus_per_node > 1) {
      if (std::ranges::any_of(FindBreaches({ranks_.model, trial}), is_of_nodes))
        continue;
      Add("gpus_per_node",
          absl::StrCat("set gpus_per_node to ", trial.gpus_per_node,
                       ", and use ", Ranks(ranks_.model, trial).NodeCount(),
                       " nodes"));
      return;
    }
  }

 private:
  bool Runs(const Deployment& trial) const {
    return !trial.engine->support.refusal({ranks_.model, trial});
  }

  const Ranks& ranks_;
  std::vector<WayOut>& ways_;
};

}  // namespace

void AddOtherWays(const Ranks& ranks, const Breach& breach,
                  std::vector<WayOut>& ways) {
  OtherWays other(ranks, ways);
  switch (breach.rule) {
    case Rule::kPipelineMtp:
      other.Add("mtp", "leave mtp unset");
      break;
    case Rule::kWholeNodes:
    case Rule::kReplicaNodes:
      other.AddNodeSize(breach);
      break;
    case Rule::kSequenceLength:
      other.Add("max_sequence_tokens",
                absl::StrCat("set max_sequence_tokens to at most ",
                             breach.divisor, ", or leave it unset"));
      break;
    case Rule::kCheckpoint:
      other.AddSwitches();
      other.Add("config_json",
                "use another checkpoint of the model, such as a 16-bit one");
      [[fallthrough]];
    case Rule::kSparseAttention:
    case Rule::kModelType:
      other.AddEngines();
      other.AddDevices();
      break;
    default:
      break;
  }
}

}  // namespace tileplan::llm
