#include "server/llm/engine/ranks.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/llm/model/description.h"

namespace tileplan::llm {
namespace {

int64_t ExactQuotient(int64_t x, int64_t divisor) {
  return Divides(divisor, x) ? x / divisor : 0;
}

int64_t ExpertPartCount(const Layout& layout, int64_t expert_rank_count) {
  if (!layout.expert_parallel) return 1;
  return layout.expert_parallel_size > 0 ? layout.expert_parallel_size
                                         : expert_rank_count;
}

// DeepEP and MoRI move FP8 tokens, for kernels that need Hopper or aiter.
bool HasWideExperts(const Model& model, const Deployment& deployment,
                    int64_t expert_part_count) {
  const Layout& layout = deployment.layout;
  const Arch arch = deployment.device.arch;
  const auto suits = [](const Matrix& matrix) {
    return !IsRouted(matrix.role) || matrix.format.scaling == Scaling::kBlock;
  };
  return layout.data_parallel_attention &&
         layout.tensor_parallel > deployment.gpus_per_node &&
         layout.data_parallel == layout.tensor_parallel &&
         expert_part_count == layout.tensor_parallel &&
         deployment.engine->layout.wide_experts.Has(model) &&
         (arch == Arch::kSm90 || InfoOf(arch).generation == 10 ||
          HasAiterKernels(arch)) &&
         deployment.aiter_moe != false && !deployment.force_triton &&
         !model.routing.fused && std::ranges::all_of(model.matrices, suits);
}

const Model& ModelFor(const Model& model, const Layout& layout) {
  const Description::Entry* entry =
      model.description ? model.description->Find(layout.tensor_parallel,
                                                  layout.expert_parallel)
                        : nullptr;
  return entry != nullptr && entry->refusal.empty() ? entry->model : model;
}

bool HasSequenceParallelMlp(const Ranks& ranks) {
  return ranks.is_sequence_parallel &&
         ranks.deployment.Platform().sequence_parallel_mlp.Has(ranks.model);
}

}  // namespace

Ranks::Ranks(const Model& model, const Deployment& deployment)
    : model(ModelFor(model, deployment.layout)),
      deployment(deployment),
      layout(deployment.layout),
      engine(*deployment.engine),
      expert_rank_count(
          layout.tensor_parallel *
          (engine.layout.replicas_share_experts ? layout.data_parallel : 1)),
      expert_part_count(ExpertPartCount(layout, expert_rank_count)),
      is_sequence_parallel(
          layout.expert_parallel && layout.tensor_parallel > 1 &&
          layout.data_parallel > 1 &&
          (engine.layout.sequence_parallel.Has(model) ||
           deployment.Platform().sequence_parallel.Has(model))),
      has_wide_experts(HasWideExperts(model, deployment, expert_part_count)),
      arch(deployment.device.arch),
      aiter(deployment.aiter ||
            (HasAiterKernels(arch) &&
             (has_wide_experts ||
              engine.support.needs_aiter(model, engine, arch)))),
      aiter_moe(aiter && deployment.aiter_moe != false) {}

int64_t Ranks::WaysOf(Role role) const {
  switch (role) {
    case Role::kEmbedding:
      if (engine.holdings.whole_embedding.Has(model) ||
          (layout.AttentionGroupCount() > 1 &&
           engine.holdings.whole_embedding_in_groups.Has(model)))
        return 1;
      [[fallthrough]];
    case Role::kAttention:
      return ExactQuotient(layout.tensor_parallel,
                           layout.AttentionGroupCount());
    case Role::kLatentUp:
      if (!deployment.Platform().cuts_latent_up) return 1;
      [[fallthrough]];
    case Role::kSharedExpert:
      return is_sequence_parallel || has_wide_experts ? 1
                                                      : layout.tensor_parallel;
    case Role::kExpertUp:
    case Role::kExpertDown:
      return ExactQuotient(expert_rank_count, expert_part_count);
    case Role::kRouter:
      return 1;
    case Role::kMlp:
      return has_wide_experts || HasSequenceParallelMlp(*this)
                 ? 1
                 : layout.tensor_parallel;
    case Role::kHead:
      return has_wide_experts ||
                     (model.tied && engine.holdings.whole_embedding.Has(model))
                 ? 1
                 : layout.tensor_parallel;
  }
  __builtin_unreachable();
}

int64_t Ranks::TokenGroupCount(Role role) const {
  if (role == Role::kAttention || (has_wide_experts && !IsRouted(role)))
    return layout.data_parallel;
  if (IsRouted(role) && engine.layout.replicas_share_experts) return 1;
  const bool is_beside_experts =
      role == Role::kRouter || role == Role::kSharedExpert ||
      role == Role::kLatentUp ||
      (role == Role::kMlp && HasSequenceParallelMlp(*this));
  if (is_beside_experts && is_sequence_parallel) {
    return layout.data_parallel * layout.tensor_parallel;
  }
  return layout.ReplicaCount();
}

bool Ranks::TowerResists() const {
  const int64_t ways = WaysOf(Role::kAttention);
  if (ways == 0 || !model.tower || engine.holdings.no_tower.Has(model))
    return false;
  const Tower& tower = *model.tower;
  return tower.resists || (tower.cut_count > 0 &&
                           !(Divides(ways, tower.head_count.value_or(ways)) &&
                             Divides(ways, tower.cut_width)));
}

int64_t Ranks::TowerWays() const {
  return TowerResists() || engine.holdings.whole_tower.Has(model)
             ? 1
             : WaysOf(Role::kAttention);
}

int64_t Ranks::GatheredGroupCount() const {
  const bool gathers = layout.data_parallel_attention
                           ? !has_wide_experts
                           : engine.layout.replicas_share_experts;
  return gathers ? layout.data_parallel : 1;
}

int64_t Ranks::LockstepGroupCount() const {
  const bool shares_experts =
      engine.layout.replicas_share_experts && model.routing.expert_count > 0;
  return shares_experts || layout.data_parallel_attention ? layout.data_parallel
                                                          : 1;
}

int64_t Ranks::DraftTokens() const {
  if (model.mtp_layer_count == 0) return 0;
  const int64_t usual = engine.serving.usual_draft_tokens;
  return deployment.draft_tokens.value_or(usual > 0 ? usual
                                                    : model.mtp_layer_count);
}

int64_t Ranks::NodeCount() const {
  return CeilDiv(layout.GpuCount(), deployment.gpus_per_node);
}

std::vector<Stage> Ranks::Stages() const {
  const int64_t stage_count = layout.pipeline_parallel;
  std::vector<int64_t> counts = layout.layer_partition;
  if (counts.empty()) {
    counts.assign(stage_count, model.layer_count / stage_count);
    const int64_t last =
        stage_count - (engine.layout.spares_last_stage ? 2 : 1);
    for (int64_t i = 0; i < model.layer_count % stage_count; ++i) {
      ++counts[last - i];
    }
  }
  counts.back() += model.mtp_layer_count;
  std::vector<Stage> stages;
  int64_t first = 0;
  for (const int64_t count : counts) {
    stages.push_back({first, count});
    first += count;
  }
  return stages;
}

int64_t Ranks::StageOf(int64_t rank) const {
  return rank / layout.tensor_parallel % layout.pipeline_parallel;
}

int64_t Ranks::ExpertsOn(int64_t rank) const {
  const Routing& routing = model.routing;
  const int64_t tp = layout.tensor_parallel;
  const int64_t replica = rank / (tp * layout.pipeline_parallel);
  // Where the deal is uneven, each rank of a stage is one part.
  const bool has_extra =
      replica * tp + rank % tp < routing.expert_count % expert_part_count;
  return routing.expert_count / expert_part_count + (has_extra ? 1 : 0) +
         (routing.fused ? routing.fusable_count : 0);
}

bool NeedsOwnCode(const Ranks& ranks) {
  const Model& model = ranks.model;
  if (model.description) return model.description->ran_own_code;
  return ranks.engine.support.own_code_types.Has(model);
}

}  // namespace tileplan::llm
