#include "server/llm/placement/holdings.h"

#include <algorithm>
#include <map>
#include <utility>

#include "server/llm/placement/weights.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kParameterBytes = 2;

void CountWeights(const Ranks& ranks, RankMemory& memory) {
  for (const Weight& weight :
       WeightsOf(ranks, memory.stage, memory.expert_count)) {
    memory.parameter_bytes += weight.bytes;
    if (weight.bias) {
      memory.parameter_bytes += weight.n * kParameterBytes *
                                weight.layer_count *
                                std::max<int64_t>(weight.expert_count, 1);
    }
    for (const Padding& padding : weight.paddings) {
      memory.padding_bytes += padding.bytes;
    }
  }
}

void CountOtherParameters(const Ranks& ranks, RankMemory& memory) {
  const Model& model = ranks.model;
  const Layers held = memory.stage.HeldLayers();
  for (const auto& [size, layers] : model.parameters) {
    memory.parameter_bytes += size.On(ranks.WaysOf(Role::kAttention)) *
                              CountOf(layers & held) * kParameterBytes;
  }
  const HoldingRules& rules = ranks.engine.holdings;
  if (rules.holds_tables)
    memory.parameter_bytes += CountOf(model.table_layers & held) *
                              model.table_bytes / ranks.layout.tensor_parallel;
  if (model.tower && !rules.no_tower.Has(model) &&
      (held[0] || rules.tower_on_every_stage.Has(model))) {
    memory.tower_bytes = (model.tower->cut_count / ranks.TowerWays() +
                          model.tower->whole_count) *
                         kParameterBytes;
  }
}

// Some classes build the embedding or lm_head on stages that never use them.
void CountIdleTables(const Ranks& ranks, RankMemory& memory) {
  const Model& model = ranks.model;
  const HoldingRules& rules = ranks.engine.holdings;
  const Layers held = memory.stage.HeldLayers();
  if (model.description) return;
  const bool has_head = held[model.layer_count - 1];
  const auto add = [&](Role role) {
    memory.parameter_bytes += PaddedVocabSize(ranks.engine, model.vocab_size) /
                              ranks.WaysOf(role) * model.hidden_size *
                              kParameterBytes;
  };
  if (rules.embedding_on_every_stage.Has(model) && !held[0] &&
      !(model.tied && has_head))
    add(Role::kEmbedding);
  if (rules.head_on_every_stage.Has(model) && !has_head && !model.tied)
    add(Role::kHead);
}

void CountCaches(const Ranks& ranks, RankMemory& memory) {
  const CacheFormat format = ranks.engine.memory.cache_format(ranks);
  const Layers held = memory.stage.HeldLayers();
  for (const Mixer& mixer : ranks.model.mixers) {
    const LayerCache cache =
        CacheOf(mixer, ranks.WaysOf(Role::kAttention), format);
    const int64_t layer_count = CountOf(mixer.layers & held);
    memory.state_bytes_per_sequence += layer_count * cache.state_bytes;
    const int64_t bytes = layer_count * (cache.token_bytes + cache.index_bytes);
    if (mixer.kind != Mixer::Kind::kCompressed) {
      memory.kv_bytes_per_token += bytes;
    } else if (mixer.tokens_per_summary > 0) {
      memory.kv_bytes_per_token += bytes / mixer.tokens_per_summary;
    }
  }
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

std::vector<RankMemory> HoldingsOf(const Ranks& ranks) {
  std::vector<RankMemory> groups = GroupRanks(ranks);
  for (RankMemory& group : groups) {
    CountWeights(ranks, group);
    CountOtherParameters(ranks, group);
    CountIdleTables(ranks, group);
    CountCaches(ranks, group);
  }
  return groups;
}

}  // namespace tileplan::llm
