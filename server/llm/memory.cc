#include "server/llm/memory.h"

#include <algorithm>
#include <map>
#include <utility>

#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/weights.h"

namespace tileplan::llm {
namespace {

constexpr int64_t k16BitBytes = 2;
constexpr int64_t kWorkPerMatrix = 4;

void CountWeights(const Model& model, const Deployment& deployment,
                  RankMemory& memory) {
  for (const Weight& weight :
       WeightsOf(model, deployment, memory.stage, memory.expert_count)) {
    memory.weight_bytes += weight.bytes;
    if (weight.bias) {
      memory.weight_bytes += weight.n * k16BitBytes * weight.layer_count *
                             std::max<int64_t>(weight.expert_count, 1);
    }
    for (const Padding& padding : weight.paddings) {
      memory.padding_bytes += padding.bytes;
    }
  }
}

void CountBuffers(const Model& model, const Deployment& deployment,
                  RankMemory& memory) {
  const auto [first, count] = memory.stage;
  const Layers held = LayerRange(first, first + count);
  const int64_t ways = WaysOf(Role::kAttention, model, deployment);
  int64_t token_bytes = 0;
  for (const Buffer& buffer : model.buffers) {
    const int64_t size = buffer.size.On(ways) *
                         static_cast<int64_t>((buffer.layers & held).count());
    switch (buffer.kind) {
      case Buffer::Kind::kParameters:
        memory.weight_bytes += size * k16BitBytes;
        break;
      case Buffer::Kind::kCacheElements:
        token_bytes +=
            size * (HasFp8Cache(model, deployment) ? 1 : k16BitBytes);
        break;
      case Buffer::Kind::kCacheBytes:
        token_bytes += size;
        break;
      case Buffer::Kind::kStateBytes:
        memory.state_bytes_per_sequence += size;
        break;
    }
  }
  if (model.cache_is_known) memory.kv_bytes_per_token = token_bytes;
}

// Returns whether the weights and one sequence's state leave any room.
bool CountCache(int64_t usable_bytes, RankMemory& memory) {
  memory.free_bytes = usable_bytes - memory.weight_bytes;
  const int64_t cache_bytes =
      *memory.free_bytes - memory.state_bytes_per_sequence;
  if (memory.kv_bytes_per_token > 0) {
    memory.kv_token_count =
        std::max<int64_t>(cache_bytes, 0) / *memory.kv_bytes_per_token;
  }
  return cache_bytes > 0;
}

std::vector<RankMemory> GroupRanks(const Model& model,
                                   const Deployment& deployment) {
  const std::vector<Stage> stages = StagesOf(model, deployment);
  std::vector<RankMemory> groups;
  std::map<std::pair<int64_t, int64_t>, size_t> indices;
  for (int64_t rank = 0; rank < deployment.layout.GpuCount(); ++rank) {
    const int64_t stage = StageOfRank(deployment.layout, rank);
    const int64_t experts = ExpertsOnRank(model, deployment, rank);
    const auto [entry, is_new] =
        indices.try_emplace({stage, experts}, groups.size());
    if (is_new) {
      groups.push_back({.stage_index = stage,
                        .stage = stages[stage],
                        .expert_count = experts});
    }
    groups[entry->second].ranks.push_back(rank);
  }
  return groups;
}

}  // namespace

std::optional<int64_t> UsableBytes(const Deployment& deployment) {
  const int64_t bytes = deployment.device.figures.memory_bytes;
  if (bytes == 0) return std::nullopt;
  return static_cast<int64_t>(Real(bytes) * deployment.memory_utilization) -
         deployment.reserved_bytes;
}

absl::StatusOr<Memory> PlanMemory(const Model& model,
                                  const Deployment& deployment,
                                  WorkBudget& budget) {
  Memory memory = {.usable_bytes = UsableBytes(deployment),
                   .rank_groups = GroupRanks(model, deployment)};
  TILEPLAN_RETURN_IF_ERROR(budget.Spend(
      deployment.layout.GpuCount() / 4 + kWorkPerMatrix *
                                             std::ssize(memory.rank_groups) *
                                             std::ssize(model.matrices),
      "counting each rank's memory"));
  bool has_room = true;
  for (RankMemory& group : memory.rank_groups) {
    CountWeights(model, deployment, group);
    CountBuffers(model, deployment, group);
    if (group.weight_bytes > memory.weight_bytes) {
      memory.weight_bytes = group.weight_bytes;
      memory.padding_bytes = group.padding_bytes;
    }
    if (memory.usable_bytes)
      has_room &= CountCache(*memory.usable_bytes, group);
    if (const std::optional<int64_t> tokens = group.kv_token_count) {
      memory.kv_token_count =
          std::min(*tokens, memory.kv_token_count.value_or(*tokens));
    }
  }
  if (!memory.usable_bytes) return memory;
  if (!has_room && memory.kv_token_count) memory.kv_token_count = 0;
  const int64_t wanted = deployment.max_sequence_tokens.value_or(1);
  memory.fits = has_room && memory.kv_token_count.value_or(wanted) >= wanted;
  return memory;
}

}  // namespace tileplan::llm
