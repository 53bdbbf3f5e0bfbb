#include "server/llm/placement/notes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

using Notes = std::vector<std::string>;

bool Stores(const Model& model, StoredType type) {
  return std::ranges::any_of(model.matrices, [&](const Matrix& matrix) {
    return matrix.format.weight == type;
  });
}

void AssumeOfMemory(const Model& model, const Deployment& deployment,
                    Notes& notes) {
  notes.push_back(
      deployment.reserved_bytes == 0
          ? "Activations, graphs and communication buffers are of unknown "
            "size and are not counted, so the KV capacity is an upper bound."
          : absl::StrFormat("Activations, graphs and communication buffers "
                            "take the %d bytes reserved for them.",
                            deployment.reserved_bytes));
  if (deployment.device.figures.memory_bytes == 0) {
    notes.emplace_back(
        "The device gives no memory_bytes, so what fits is unknown.");
  }
  if (!IsCacheKnown(model)) {
    notes.emplace_back(
        "The size of this model's KV cache is unknown, so only its weights are "
        "checked against the memory.");
  }
  if (std::ranges::any_of(model.mixers, [](const Mixer& mixer) {
        return mixer.state.has_value();
      })) {
    notes.emplace_back(
        "The KV capacity leaves room for the recurrent state of one sequence. "
        "Each further sequence needs its own.");
  }
  if (model.prefers_fp8_cache && !deployment.fp8_cache) {
    notes.emplace_back("The KV cache is FP8, as the checkpoint asks.");
  }
  if (Stores(model, StoredType::kMxfp4)) {
    notes.push_back(absl::StrFormat(
        "MXFP4 experts are padded to multiples of %d. That varies with the "
        "engine's backend and release.",
        deployment.Mxfp4Multiple(model)));
  }
}

void AssumeOfKernels(const Model& model, const Deployment& deployment,
                     Notes& notes) {
  notes.emplace_back(
      "Times are predicted, and are of GEMMs alone: attention and the network "
      "are not timed.");
  if (model.routing.expert_count > 0) {
    notes.emplace_back(
        "Tokens reach every expert equally often. Real routing is skewed.");
  }
  if (!deployment.aiter)
    notes.emplace_back(deployment.Platform().assumption_without_aiter);
  if (!deployment.engine->assumption.empty())
    notes.emplace_back(deployment.engine->assumption);
}

void WarnOfExperts(const Ranks& ranks, const std::vector<Weight>& weights,
                   Notes& notes) {
  const auto refined =
      std::ranges::find(weights, true, &Weight::refined_blocks);
  if (refined != weights.end()) {
    notes.push_back(absl::StrFormat(
        "The experts' scale blocks shrink to %d. %s", refined->format.block_n,
        ranks.engine.weights.shrunk_blocks_warning));
  }
  const int64_t count = ranks.model.routing.expert_count;
  const int64_t parts = ranks.expert_part_count;
  if (count > 0 && count < parts) {
    notes.push_back(absl::StrFormat(
        "%d ranks share %d experts, so some hold none. It is not confirmed "
        "that those ranks load.",
        parts, count));
  } else if (!Divides(parts, count)) {
    notes.push_back(absl::StrFormat(
        "%d ranks share %d experts unevenly. Load balancing (EPLB) and some "
        "models refuse that.",
        parts, count));
  }
}

}  // namespace

Notes AssumptionsOf(const Model& model, const Deployment& deployment) {
  Notes notes = model.assumptions;
  AssumeOfMemory(model, deployment, notes);
  AssumeOfKernels(model, deployment, notes);
  return notes;
}

Notes WarningsOf(const Ranks& ranks, const std::vector<Weight>& weights,
                 const Memory& memory) {
  Notes notes;
  const Model& model = ranks.model;
  const Deployment& deployment = ranks.deployment;
  const EngineRules& engine = ranks.engine;
  WarnOfExperts(ranks, weights, notes);
  if (ranks.TowerResists()) {
    notes.push_back(absl::StrFormat(
        "The engine also builds the vision tower, whose %d heads these ranks "
        "cannot share. %s",
        *model.vision_head_count,
        engine.layout.always_cut_tower.Has(model)
            ? engine.layout.cut_tower_warning
            : "It must be kept whole on each rank."));
  }
  if (deployment.layout.data_parallel_attention &&
      engine.layout.never_split_attention.Has(model)) {
    notes.push_back(absl::StrCat(engine.name, " ", engine.release,
                                 " has no data-parallel attention for ",
                                 model.type, "."));
  }
  if (Stores(model, StoredType::kFp8) &&
      !InfoOf(deployment.device.arch).has_fp8) {
    notes.push_back(absl::StrCat(
        InfoOf(deployment.device.arch).name,
        " has no FP8 instructions. The engine must widen the weights as it "
        "multiplies, and may refuse to."));
  }
  if (memory.fits == true && !deployment.max_sequence_tokens &&
      memory.kv_token_count && memory.kv_token_count < model.max_positions) {
    notes.push_back(absl::StrFormat(
        "The KV cache holds less than the model's longest sequence, of %d "
        "tokens, so the engine needs a lower limit.",
        *model.max_positions));
  }
  return notes;
}

}  // namespace tileplan::llm
