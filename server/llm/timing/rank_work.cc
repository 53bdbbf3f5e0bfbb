#include "server/llm/timing/rank_work.h"

#include <algorithm>
#include <utility>

#include "server/base/arithmetic.h"
#include "server/llm/placement/weights.h"
#include "server/llm/timing/gemms.h"

namespace tileplan::llm {
namespace {

Reach ReachOf(const Ranks& ranks, Role role) {
  const double share =
      Real(ranks.layout.data_parallel) / Real(ranks.TokenGroupCount(role));
  return share > 1 ? Reach{.has_all_groups = true} : Reach{.share = share};
}

void AddExpertWork(const Ranks& ranks, const Gemm& gemm, RankWork& work) {
  const Routing& routing = ranks.model.routing;
  const int64_t width = gemm.problem.shape.n;
  const int64_t input_size = gemm.problem.shape.k;
  const double matrix_count = routing.gated ? 3 : 2;
  const double layer_count = Real(gemm.layer_count);
  const ExpertShape shape = {
      .count = Real(routing.expert_count),
      .per_token = Real(routing.experts_per_token),
      .part_count = Real(ranks.expert_part_count),
      .input_size = Real(input_size),
      .value_count = matrix_count * Real(width) * Real(input_size),
      .weight_bytes =
          matrix_count * Real(StoredBytes(gemm.format, width, input_size)),
      .multiply = MultiplyOf(gemm.format, ranks.deployment.device)};
  work.experts.push_back(
      {shape, layer_count, routing.fused ? Real(routing.fusable_count) : 0});
  work.layers.expert += layer_count;
  if (shape.multiply == Multiply::kBlock8Bit)
    work.layers.block_expert += layer_count;
  work.expert_widening_bytes += layer_count * Real(gemm.widening_bytes);
}

void AddLinearWork(const Ranks& ranks, const Gemm& gemm, RankWork& work) {
  const auto& [m, n, k, batch] = gemm.problem.shape;
  const LinearWork linear = {
      {Real(batch * n), Real(k), Real(StoredBytes(gemm.format, batch * n, k)),
       MultiplyOf(gemm.format, ranks.deployment.device)},
      Real(gemm.layer_count),
      ReachOf(ranks, gemm.role)};
  work.dense_widening_bytes += linear.layer_count * Real(gemm.widening_bytes);
  if (gemm.role == Role::kHead) {
    work.head = linear;
    return;
  }
  work.linears.push_back(linear);
  if (linear.shape.multiply == Multiply::kBlock8Bit)
    work.layers.block_scaled = work.layers.all;
}

// Tensor parallelism takes neighbouring ranks. Replicas lie a whole pipeline
// apart.
RankGroup GroupOf(const Ranks& ranks, int64_t size) {
  const int64_t node_size = ranks.deployment.gpus_per_node;
  const int64_t tp = ranks.layout.tensor_parallel;
  const int64_t replicas_in_node =
      std::max<int64_t>(node_size / (tp * ranks.layout.pipeline_parallel), 1);
  return {size, std::min({size, node_size, tp * replicas_in_node})};
}

// A shared expert's output is summed with the routed ones'.
void AddReductions(const Ranks& ranks, const std::vector<Weight>& weights,
                   RankWork& work) {
  for (const Weight& weight : weights) {
    const bool is_summed =
        weight.split == Split::kRow &&
        (weight.role == Role::kAttention || weight.role == Role::kMlp);
    if (!is_summed && weight.role != Role::kExpertDown) continue;
    work.reductions.push_back(
        {GroupOf(ranks,
                 is_summed ? weight.shard_count : ranks.expert_rank_count),
         Real(weight.layer_count),
         is_summed ? ReachOf(ranks, weight.role).has_all_groups
                   : work.group_count > 1});
  }
}

// A description has no heads, but they all feed attention's last weight.
double DescribedMadds(const std::vector<Weight>& weights) {
  int64_t size = 0;
  for (const Weight& weight : weights) {
    if (weight.role == Role::kAttention && weight.split == Split::kRow)
      size = std::max(size, weight.k);
  }
  return 2 * Real(size);
}

AttentionWork AttentionOf(const Mixer& mixer, double heads,
                          const LayerCache& cache) {
  const bool is_compressed = mixer.kind == Mixer::Kind::kCompressed;
  AttentionWork work = {
      .token_bytes = Real(cache.token_bytes),
      .prefill_madds = heads * Real(mixer.key_size + mixer.value_size),
      .is_latent = mixer.latent_size > 0,
      .is_sparse = is_compressed || mixer.kind == Mixer::Kind::kSparse,
      .index_bytes = Real(cache.index_bytes)};
  if (mixer.span_tokens > 0) work.span_tokens = Real(mixer.span_tokens);
  // In decode, the latent is each head's key, and less its rotary part its
  // value.
  work.decode_madds =
      work.is_latent ? heads * Real(2 * mixer.latent_size - mixer.rotary_size)
                     : work.prefill_madds;
  if (work.is_sparse) work.prefill_madds = work.decode_madds;
  if (mixer.indexer) {
    work.index_madds =
        Real(mixer.indexer->head_count * mixer.indexer->head_size) /
        Real(mixer.indexer->tokens_per_key);
    if (is_compressed) work.summary_limit = Real(mixer.indexer->pick_count);
  }
  if (mixer.tokens_per_summary > 0) {
    work.summaries_per_token = 1 / Real(mixer.tokens_per_summary);
    work.index_bytes *= work.summaries_per_token;
    work.index_madds *= work.summaries_per_token;
  }
  // With no indexer to score them, such keys are read like the rest of the
  // cache.
  if (!mixer.indexer) work.token_bytes += std::exchange(work.index_bytes, 0);
  return work;
}

void AddMixerWork(const Ranks& ranks, const Layers& held,
                  const std::vector<Weight>& weights, RankWork& work) {
  const CacheFormat format = ranks.engine.memory.cache_format(ranks);
  const int64_t ways = ranks.WaysOf(Role::kAttention);
  for (const Mixer& mixer : ranks.model.mixers) {
    const double layer_count = Real(CountOf(mixer.layers & held));
    const double heads = Real(mixer.heads.On(ways));
    if (mixer.state) {
      const double value_count =
          heads * Real(mixer.key_size * mixer.value_size);
      const int64_t element_bytes = std::max(mixer.state->element_bytes,
                                             format.least_state_element_bytes);
      work.states.push_back(
          {layer_count, value_count, value_count * Real(element_bytes)});
      work.layers.stateful += layer_count;
      continue;
    }
    AttentionWork& attention = work.attention.emplace_back(
        AttentionOf(mixer, heads, CacheOf(mixer, ways, format)));
    attention.layer_count = layer_count;
    if (ranks.model.description)
      attention.decode_madds = attention.prefill_madds =
          DescribedMadds(weights);
    if (attention.is_latent) work.layers.latent += layer_count;
    if (mixer.indexer) work.layers.indexed += layer_count;
  }
}

void AddStages(const Ranks& ranks, RankWork& work) {
  const int64_t tp = ranks.layout.tensor_parallel;
  const int64_t node_size = ranks.deployment.gpus_per_node;
  const int64_t layer_count = ranks.model.layer_count;
  work.stage_count = Real(ranks.layout.pipeline_parallel);
  int64_t first_rank = 0;
  for (const Stage& stage : ranks.Stages()) {
    const int64_t own_count =
        std::min(stage.layer_count, layer_count - stage.first_layer);
    work.stage_imbalance =
        std::max(work.stage_imbalance,
                 work.stage_count * Real(own_count) / Real(layer_count));
    if (first_rank > 0 &&
        first_rank / node_size != (first_rank - tp) / node_size)
      ++work.network_hop_count;
    first_rank += tp;
  }
}

}  // namespace

Multiply MultiplyOf(const Format& format, const Device& device) {
  const int weight_bits = Bits(format.weight);
  const int input_bits = Bits(format.activation);
  if (weight_bits >= 16) return Multiply::k16Bit;
  // Where the matrix units take FP4, the fast kernels narrow 16-bit inputs
  // to 8.
  if (weight_bits == 4 && IsMicroscaled(format) && device.rates.at_4_bits > 0)
    return input_bits == 4 ? Multiply::k4Bit : Multiply::k8Bit;
  if (input_bits >= 16) return Multiply::kUnpacked;
  return format.scaling == Scaling::kBlock ? Multiply::kBlock8Bit
                                           : Multiply::k8Bit;
}

RankWork WorkOf(const Ranks& ranks) {
  const Model& model = ranks.model;
  const int64_t group_count = ranks.LockstepGroupCount();
  RankWork work = {
      .layers = {.all = Real(model.layer_count)},
      .token_bytes =
          Bytes(InfoOf(model.dtype).element) * Real(model.hidden_size),
      .group_count = Real(group_count),
      .copy_count = Real(ranks.layout.data_parallel) / Real(group_count),
      .draft_tokens = Real(ranks.DraftTokens()),
      .mixes_phases = ranks.engine.serving.mixes_phases};
  const Stage whole = {0, model.layer_count};
  const std::vector<Weight> weights =
      WeightsOf(ranks, whole, ranks.ExpertsOn(0));
  for (const Gemm& gemm : GemmsOf(ranks, weights)) {
    // Latent attention's two halves read the same weight that prefill does,
    // which stands for them.
    if (gemm.phase == Phase::kDecode) continue;
    (IsRouted(gemm.role) ? AddExpertWork : AddLinearWork)(ranks, gemm, work);
  }
  AddReductions(ranks, weights, work);
  AddMixerWork(ranks, whole.HeldLayers(), weights, work);
  AddStages(ranks, work);
  return work;
}

}  // namespace tileplan::llm
