#include "server/llm/engine/sglang/pools.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "server/base/arithmetic.h"
#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

constexpr double kStatesPerTokenByte = 0.9;  // --mamba-full-memory-ratio.
constexpr double kPooledStatesPerTokenByte = 0.25;  // GLM-5.3-Flash's.
constexpr double kWindowTokenRatio = 0.8;           // --swa-full-tokens-ratio.
constexpr int64_t kSlotsPerSequence = 5;  // Prefix caching takes four.
constexpr int64_t kSpeculativeSequences = 48;
constexpr int64_t kAiterPartitionTokens = 256;
// Their classes do not say which layers a stage has, so each makes room for
// all.
constexpr absl::string_view kCachingEveryLayer[] = {"gemma4_text",
                                                    "minimax_m2"};
// DeepSeek-V4's.
constexpr double kRecentTokenRatio = 0.1;
constexpr int64_t kCompressedPageTokens = 256;
constexpr int64_t kCompressedSequences = 256;
constexpr int64_t kFineRingTokens = 8;

// DeepSeek-V4.1's window pool has these for each sequence, and room for two
// steps.
constexpr int64_t kCappedRecentTokens = 2304;

// What one stage's pools take.
struct PoolCosts {
  double token_bytes = 0;   // With the windows' share.
  int64_t state_bytes = 0;  // For each slot.
  int64_t sequence_bytes = 0;
};

bool HasWindowPool(const Ranks& ranks) {
  const Model& model = ranks.model;
  // Gemma 3 has one pool under FlashAttention 3, and on ROCm.
  if (model.type == "gemma3_text" &&
      (ranks.arch == Arch::kSm90 || !IsNvidia(ranks)))
    return false;
  return HasMixer(model, Mixer::Kind::kFull) &&
         (HasMixer(model, Mixer::Kind::kWindowed) ||
          HasMixer(model, Mixer::Kind::kChunked));
}

// One layer of DeepSeek-V4. Sums that await a summary are float32: a ring for
// each page if the layer has an indexer, and else one for each sequence.
PoolCosts CompressedCosts(const Mixer& mixer, const LayerCache& cache,
                          bool rings_follow_window) {
  PoolCosts costs = {kRecentTokenRatio * Real(cache.token_bytes)};
  if (mixer.tokens_per_summary == 0) return costs;
  costs.token_bytes += Real(cache.token_bytes + cache.index_bytes) /
                       Real(mixer.tokens_per_summary);
  const double ring_share =
      kRecentTokenRatio /
      Real(rings_follow_window ? mixer.span_tokens : kCompressedPageTokens);
  if (mixer.indexer) {
    costs.token_bytes +=
        ring_share * kFineRingTokens *
        Real((mixer.latent_size + mixer.indexer->head_size) * 4 * 4);
  } else {
    costs.sequence_bytes = mixer.tokens_per_summary * mixer.latent_size * 2 * 4;
    if (rings_follow_window)
      costs.token_bytes +=
          ring_share * Real(std::exchange(costs.sequence_bytes, 0));
  }
  return costs;
}

PoolCosts CostsOf(const Ranks& ranks, const Stage& stage,
                  bool has_window_pool) {
  const CacheFormat format = ranks.engine.memory.cache_format(ranks);
  const Layers held = ModelTypes{kCachingEveryLayer}.Has(ranks.model)
                          ? ~Layers()
                          : stage.HeldLayers();
  const bool indexes_every_layer = !ranks.engine.sglang.shares_indices;
  PoolCosts total;
  for (const Mixer& mixer : ranks.model.mixers) {
    const LayerCache cache =
        CacheOf(mixer, ranks.WaysOf(Role::kAttention), format);
    PoolCosts costs = {Real(cache.token_bytes + cache.index_bytes),
                       cache.state_bytes};
    if (SharesSummaries(ranks.model)) {
      costs = {mixer.tokens_per_summary > 0
                   ? costs.token_bytes / Real(mixer.tokens_per_summary)
                   : 0,
               0, kCappedRecentTokens * cache.token_bytes};
    } else if (mixer.kind == Mixer::Kind::kCompressed) {
      costs =
          CompressedCosts(mixer, cache, !ranks.engine.sglang.suits_deepseek_v4);
    } else if (mixer.kind == Mixer::Kind::kSparse && !mixer.indexer &&
               indexes_every_layer) {
      costs.token_bytes +=
          Real(CacheOf(ranks.model.mixers.back(), 1, format).index_bytes);
    } else if (has_window_pool && mixer.kind != Mixer::Kind::kFull) {
      costs.token_bytes *= kWindowTokenRatio;
    }
    const int64_t layer_count = CountOf(mixer.layers & held);
    total.token_bytes += Real(layer_count) * costs.token_bytes;
    total.state_bytes += layer_count * costs.state_bytes;
    total.sequence_bytes += layer_count * costs.sequence_bytes;
  }
  // Its pool has room for the layers without attention too.
  if (ranks.model.type == "nemotron-nas" && !ranks.model.mixers.empty()) {
    total.token_bytes =
        Real(stage.layer_count * CacheOf(ranks.model.mixers.back(),
                                         ranks.WaysOf(Role::kAttention), format)
                                     .token_bytes);
  }
  return total;
}

class PoolPlanner : public CachePlanner {
 public:
  explicit PoolPlanner(const Ranks& ranks)
      : ranks_(ranks), has_window_pool_(HasWindowPool(ranks)) {
    for (const Stage& stage : ranks.Stages()) {
      const PoolCosts& costs =
          costs_.emplace_back(CostsOf(ranks, stage, has_window_pool_));
      state_bytes_ = std::max(state_bytes_, costs.state_bytes);
    }
  }

  Capacity Divide(std::span<const int64_t> stage_bytes,
                  const Settings& settings,
                  const Overhead& overhead) const override {
    Capacity capacity;
    // Every stage takes what the tightest has, and the largest state.
    int64_t bytes = std::max<int64_t>(std::ranges::min(stage_bytes), 0);
    if (state_bytes_ > 0) {
      const double ratio = ranks_.model.type == "glm5_next_text"
                               ? kPooledStatesPerTokenByte
                               : kStatesPerTokenByte;
      const int64_t slot_count =
          WholeBytes(Real(bytes) * ratio / (1 + ratio)) / state_bytes_;
      bytes -= slot_count * state_bytes_;
      capacity.state_slot_count =
          std::max<int64_t>(slot_count - 1, 0);  // One pads.
    }
    for (const PoolCosts& costs : costs_) {
      std::optional<int64_t>& tokens =
          capacity.stage_token_counts.emplace_back();
      if (costs.token_bytes == 0) continue;
      const double ring_bytes =
          Real(costs.sequence_bytes) *
          (Real(settings.sequence_count.value_or(kCompressedSequences)) +
           SpareSequences(settings));
      tokens = WholeBytes(std::max(Real(bytes) - ring_bytes, 0.0) /
                          costs.token_bytes);
      capacity.token_count =
          std::min(*tokens, capacity.token_count.value_or(*tokens));
    }
    const int64_t token_count =
        capacity.token_count.value_or(bytes > 0 ? kMaxPositions : 0);
    if (has_window_pool_) {
      capacity.window_token_count =
          WholeBytes(kWindowTokenRatio * Real(token_count));
    }
    capacity.concurrency = Real(token_count) / Real(settings.sequence_tokens);
    capacity.sequence_count = std::min(
        {settings.sequence_count.value_or(UsualSequences(capacity.concurrency)),
         token_count / 2,
         capacity.state_slot_count.value_or(INT64_MAX) / kSlotsPerSequence});
    capacity.holds_sequence =
        token_count >= settings.sequence_tokens && capacity.sequence_count > 0;
    capacity.most_sequence_count = MostSequences(settings, overhead);
    return capacity;
  }

  // A window's pool is the smaller, but frees what has left the window.
  double SequencesIn(const Capacity& capacity, int64_t tokens) const override {
    int64_t span_tokens = 1;
    for (const Mixer& mixer : ranks_.model.mixers)
      span_tokens = std::max(span_tokens, mixer.span_tokens);
    return std::min(Real(capacity.token_count.value_or(0)) / Real(tokens),
                    Real(capacity.window_token_count.value_or(INT64_MAX)) /
                        Real(std::min(tokens, span_tokens)));
  }

 private:
  double SpareSequences(const Settings& settings) const {
    if (!SharesSummaries(ranks_.model)) return 2;
    return 2 *
           Real(ranks_.engine.memory.step_limits(ranks_, settings)
                    .batched_tokens) /
           kCappedRecentTokens;
  }

  // From resolve_max_num_reqs.
  int64_t UsualSequences(double concurrency) const {
    if (ranks_.model.mtp_layer_count > 0)
      return CeilDiv(kSpeculativeSequences,
                     ranks_.layout.AttentionGroupCount());
    if (HasMixer(ranks_.model, Mixer::Kind::kCompressed))
      return CeilDiv(kCompressedSequences, ranks_.layout.AttentionGroupCount());
    return WholeBytes(std::clamp(512 * concurrency, 2048.0, 4096.0));
  }

  // Each sequence that may run has a row of the table of tokens, and under
  // aiter partial sums for every head. They lie outside the pools, and nothing
  // checks that they fit there.
  int64_t MostSequences(const Settings& settings,
                        const Overhead& overhead) const {
    const Model& model = ranks_.model;
    double each_bytes = 4 * Real(settings.sequence_tokens);
    const auto full =
        std::ranges::find(model.mixers, Mixer::Kind::kFull, &Mixer::kind);
    if (AttendsWithAiter(ranks_) && !has_window_pool_ &&
        full != model.mixers.end()) {
      each_bytes +=
          Real(full->heads.On(ranks_.WaysOf(Role::kAttention)) *
               (full->key_size + 2) * 4) *
          Real(CeilDiv(settings.sequence_tokens, kAiterPartitionTokens));
    }
    const double outside_bytes =
        (1 - ranks_.engine.memory.share(ranks_, settings)) *
        Real(ranks_.MemoryBytes());
    // The libraries were there before it took its share. The overhead is only
    // an estimate, so it is not allowed to take all the rest.
    const double room_bytes = std::max(
        outside_bytes - Real(overhead.Total() - overhead.library_bytes),
        outside_bytes / 4);
    return std::max<int64_t>(WholeBytes(room_bytes / each_bytes), 1);
  }

  Ranks ranks_;
  bool has_window_pool_;
  std::vector<PoolCosts> costs_;  // For each stage.
  int64_t state_bytes_ = 0;
};

}  // namespace

std::unique_ptr<CachePlanner> NewPoolPlanner(const Ranks& ranks) {
  return std::make_unique<PoolPlanner>(ranks);
}

}  // namespace tileplan::llm
