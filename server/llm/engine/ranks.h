// How an engine groups a layout's ranks, and deals layers and experts to them.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_RANKS_H_
#define TILEPLAN_SERVER_LLM_ENGINE_RANKS_H_

#include <cstdint>
#include <vector>

#include "server/llm/engine/deployment.h"
#include "server/llm/model/model.h"

namespace tileplan::llm {

struct Stage {
  Layers HeldLayers() const {
    return LayerRange(first_layer, first_layer + layer_count);
  }

  int64_t first_layer = 0;
  int64_t layer_count = 0;  // With MTP layers.
};

// Ranks count through tensor, then pipeline, then data parallelism.
struct Ranks {
  // Both must outlive it, unchanged. `deployment` has passed CheckDeployment.
  Ranks(const Model& model, const Deployment& deployment);

  // How many ranks a weight of this role is cut across. 0 if the layout's own
  // sizes do not divide each other.
  int64_t WaysOf(Role role) const;

  // How many groups of ranks take different tokens to a weight of this role.
  int64_t TokenGroupCount(Role role) const;

  // Whether tensor parallelism cannot cut the vision tower's heads or MLP.
  bool TowerResists() const;

  // The ranks that its cut part is shared among.
  int64_t TowerWays() const;

  // The data-parallel groups whose tokens are gathered at a rank's experts.
  int64_t GatheredGroupCount() const;

  // The data-parallel groups that must take each step together. 1 if they are
  // separate copies.
  int64_t LockstepGroupCount() const;

  int64_t DraftTokens() const;  // In a step. 0 without MTP.

  int64_t NodeCount() const;
  int64_t MemoryBytes() const { return deployment.device.figures.memory_bytes; }

  // These three are for legal layouts.
  std::vector<Stage> Stages() const;
  int64_t StageOf(int64_t rank) const;
  // With any fused shared experts. No rank has more than rank 0.
  int64_t ExpertsOn(int64_t rank) const;

  const Model&
      model;  // If it is described, that of this layout, where there is one.
  const Deployment& deployment;
  const Layout& layout;
  const EngineRules& engine;
  // The ranks of one stage that hold one set of experts between them.
  const int64_t expert_rank_count;
  // How many parts that set is dealt into. 1 without EP.
  const int64_t expert_part_count;
  // Whether each rank takes its own tokens to the experts.
  const bool is_sequence_parallel;
  const bool has_wide_experts;  // As in LayoutRules.
  const Arch arch;
  // As asked, or because the model or the layout needs it.
  const bool aiter;
  const bool aiter_moe;
};

// Whether the engine starts only if it may run the Python files beside the
// config.
bool NeedsOwnCode(const Ranks& ranks);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_RANKS_H_
