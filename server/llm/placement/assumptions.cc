#include "server/llm/placement/assumptions.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/model/description.h"
#include "server/llm/placement/warnings.h"

namespace tileplan::llm {
namespace {

using Assumptions = std::vector<std::string>;

void AssumeOfEngine(const Ranks& ranks, Assumptions& notes) {
  const EngineRules& engine = ranks.engine;
  notes.push_back(absl::StrCat("The rules are those of ", engine.name, " ",
                               engine.release, "."));
  if (!engine.SchemeAtLoad(ranks.model).empty()) {
    notes.emplace_back("The engine quantises the weights as it loads them.");
  }
  if (!ranks.aiter)
    notes.emplace_back(ranks.deployment.Platform().assumption_without_aiter);
  if (const auto& description = ranks.model.description) {
    notes.push_back(absl::StrCat(
        "The weights and caches come from a description, which vLLM ",
        description->engine_version,
        " built with no GPU. Stages are cut from its list of layers."));
  }
  if (ranks.model.has_own_code && !NeedsOwnCode(ranks)) {
    notes.emplace_back(
        "The engine needs none of the code that the config points to. If it "
        "asks for --trust-remote-code, read that code before you add the "
        "flag.");
  }
}

void AssumeOfMemory(const Ranks& ranks, Assumptions& notes) {
  const Model& model = ranks.model;
  const Deployment& deployment = ranks.deployment;
  notes.push_back(
      deployment.reserved_bytes
          ? absl::StrFormat("Activations, graphs and communication buffers "
                            "take the %d bytes reserved for them.",
                            *deployment.reserved_bytes)
          : "Activations, graphs and communication buffers are estimated, by a "
            "formula that was set to suit public start-up logs.");
  if (HasIndexer(model) && !deployment.reserved_bytes) {
    notes.emplace_back(
        "None of those logs has sparse attention, and one report shows it "
        "taking far more, so the launch keeps a wider margin.");
  }
  if (ranks.MemoryBytes() == 0) {
    notes.emplace_back(
        "The device gives no memory_bytes, so what fits is unknown.");
  }
  if (HasMixer(model, Mixer::Kind::kCompressed)) {
    notes.emplace_back(
        "This model's KV cache is FP8, whatever kv_cache_dtype says.");
  } else if (!deployment.fp8_cache &&
             ranks.engine.memory.cache_format(ranks).fp8) {
    notes.push_back(absl::StrCat("The KV cache is FP8, as the ",
                                 model.checkpoint.prefers_fp8_cache
                                     ? "checkpoint asks."
                                     : "engine chooses."));
  }
}

void AssumeOfTimes(const Model& model, Assumptions& notes) {
  notes.emplace_back(
      "The time of a single GEMM is predicted by the tile models.");
  if (model.routing.expert_count > 0) {
    notes.emplace_back(
        "In that time, tokens reach every expert equally often. Real routing "
        "is skewed.");
  }
}

}  // namespace

Assumptions AssumptionsOf(const Model& model, const Deployment& deployment) {
  const Ranks ranks(model, deployment);
  Assumptions notes = model.assumptions;
  // An illegal layout has no warnings, but its verdict rests on these too.
  for (std::string& note : SubstitutionsOf(ranks))
    notes.push_back(std::move(note));
  AssumeOfEngine(ranks, notes);
  AssumeOfMemory(ranks, notes);
  AssumeOfTimes(model, notes);
  return notes;
}

}  // namespace tileplan::llm
