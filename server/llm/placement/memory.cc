#include "server/llm/placement/memory.h"

#include <algorithm>
#include <map>
#include <utility>

#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/placement/weights.h"

namespace tileplan::llm {
namespace {

constexpr int64_t k16BitBytes = 2;
constexpr int64_t kWorkPerMatrix = 4;

void CountWeights(const Ranks& ranks, RankMemory& memory) {
  for (const Weight& weight :
       WeightsOf(ranks, memory.stage, memory.expert_count)) {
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

void CountParametersAndCaches(const Ranks& ranks, RankMemory& memory) {
  const Model& model = ranks.model;
  const Layers held = memory.stage.HeldLayers();
  const int64_t ways = ranks.WaysOf(Role::kAttention);
  for (const auto& [size, layers] : model.parameters) {
    memory.weight_bytes += size.On(ways) * CountOf(layers & held) * k16BitBytes;
  }
  const int64_t element_bytes =
      ranks.deployment.HasFp8Cache(model) ? 1 : k16BitBytes;
  int64_t token_bytes = 0;
  for (const Mixer& mixer : model.mixers) {
    const LayerCache cache = CacheOf(mixer, ways);
    const int64_t layer_count = CountOf(mixer.layers & held);
    token_bytes += layer_count * (cache.elements_per_token * element_bytes +
                                  cache.index_bytes_per_token);
    memory.state_bytes_per_sequence +=
        layer_count * cache.state_bytes_per_sequence;
  }
  if (IsCacheKnown(model)) memory.kv_bytes_per_token = token_bytes;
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

std::vector<RankMemory> GroupRanks(const Ranks& ranks) {
  const std::vector<Stage> stages = ranks.Stages();
  std::vector<RankMemory> groups;
  std::map<std::pair<int64_t, int64_t>, size_t> indices;
  for (int64_t rank = 0; rank < ranks.layout.GpuCount(); ++rank) {
    const int64_t stage = ranks.StageOf(rank);
    const int64_t experts = ranks.ExpertsOn(rank);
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
  return static_cast<int64_t>(Real(bytes) * deployment.MemoryUtilization()) -
         deployment.reserved_bytes;
}

absl::StatusOr<Memory> PlanMemory(const Ranks& ranks, WorkBudget& budget) {
  const Deployment& deployment = ranks.deployment;
  Memory memory = {.usable_bytes = UsableBytes(deployment),
                   .rank_groups = GroupRanks(ranks)};
  TILEPLAN_RETURN_IF_ERROR(budget.Spend(
      deployment.layout.GpuCount() / 4 + kWorkPerMatrix *
                                             std::ssize(memory.rank_groups) *
                                             std::ssize(ranks.model.matrices),
      "counting each rank's memory"));
  bool has_room = true;
  for (RankMemory& group : memory.rank_groups) {
    CountWeights(ranks, group);
    CountParametersAndCaches(ranks, group);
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
