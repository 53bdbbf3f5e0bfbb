#include "server/llm/engine/vllm/groups.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/vllm/dealing.h"

namespace tileplan::llm {
namespace {

using GroupKind = CacheGroup::Kind;

constexpr int64_t kRocmAttentionBlockTokens = 16;
constexpr int64_t kDeltaNetChunkTokens = 64;
// DeepSeek-V4's, from vLLM's model of it.
constexpr int64_t kSummaryBlockTokens = 256;
constexpr int64_t kRecentBlockTokens = 64;
constexpr int64_t kCompressedPageMultiple = 576;

// DeepSeek-V4.1's.
constexpr int64_t kSharedSummaryBlockTokens = 64;
constexpr int64_t kSharedRecentBlockTokens = 32;
constexpr int64_t kSharedRingTokens = 8;

// ROCm's usual backend takes no attention sinks, no heads of two sizes and no
// images that attend both ways. The others keep the default.
int64_t BackendBlockTokens(const Ranks& ranks) {
  const Model& model = ranks.model;
  const bool is_unusual = HasLatents(model) || model.type == "gpt_oss" ||
                          model.type == "mimo_v2_flash" ||
                          model.type == "gemma4_text" ||
                          (model.type == "gemma3_text" && model.tower);
  return IsNvidia(ranks) || is_unusual ? ranks.engine.vllm.block_tokens
                                       : kRocmAttentionBlockTokens;
}

GroupKind GroupKindOf(const Mixer& mixer) {
  if (mixer.state) return GroupKind::kState;
  if (mixer.kind == Mixer::Kind::kWindowed) return GroupKind::kWindow;
  return mixer.kind == Mixer::Kind::kChunked ? GroupKind::kChunk
                                             : GroupKind::kFull;
}

// A bucket has all the layers of one kind. With a state, blocks grow until a
// page of attention is as large as it.
std::vector<CacheGroup> PlainBuckets(const Ranks& ranks,
                                     const CacheFormat& format) {
  const Model& model = ranks.model;
  std::vector<LayerCache> caches;
  int64_t state_bytes = 0;
  int64_t token_bytes = 0;
  for (const Mixer& mixer : model.mixers) {
    const LayerCache& cache = caches.emplace_back(
        CacheOf(mixer, ranks.WaysOf(Role::kAttention), format));
    state_bytes = std::max(state_bytes, cache.state_bytes);
    token_bytes = std::max(token_bytes, cache.token_bytes);
  }
  int64_t block_tokens = BackendBlockTokens(ranks);
  if (state_bytes > 0 && token_bytes > 0) {
    if (HasMixer(model, Mixer::Kind::kLinear) &&
        ranks.engine.vllm.caches_state_prefixes) {
      block_tokens = std::max(block_tokens, kDeltaNetChunkTokens);
    }
    block_tokens *= CeilDiv(state_bytes, block_tokens * token_bytes);
  }
  std::vector<CacheGroup> buckets;
  for (size_t i = 0; i < caches.size(); ++i) {
    const Mixer& mixer = model.mixers[i];
    const GroupKind kind = GroupKindOf(mixer);
    const int64_t span_tokens =
        kind == GroupKind::kFull ? 0 : mixer.span_tokens;
    const int64_t own_tokens = mixer.packed_block_tokens > 0
                                   ? mixer.packed_block_tokens
                                   : block_tokens;
    auto bucket = std::ranges::find_if(buckets, [&](const CacheGroup& each) {
      return each.kind == kind && each.span_tokens == span_tokens &&
             each.block_tokens == own_tokens;
    });
    if (bucket == buckets.end()) {
      bucket = buckets.insert(bucket, {kind, own_tokens, span_tokens});
    }
    const auto& [each_bytes, index_bytes, own_state_bytes] = caches[i];
    bucket->pages.push_back(
        {mixer.layers,
         own_tokens * (each_bytes + index_bytes) + own_state_bytes});
  }
  return buckets;
}

Pages CompressedPages(const Layers& layers, int64_t bytes) {
  return {layers, RoundUp(bytes, kCompressedPageMultiple)};
}

// The float32 sums that await a layer's next summary.
CacheGroup PendingSums(const Model& model, const Mixer& mixer) {
  constexpr int64_t kBytesPerElement = 8;  // A float32 value and its gate.
  if (SharesSummaries(model))
    return {GroupKind::kRing,
            kSharedRingTokens,
            0,
            {{mixer.layers,
              kSharedRingTokens * kBytesPerElement * mixer.latent_size}}};
  // An indexed layer's summaries overlap, so it keeps twice as much for
  // twice as long, in blocks half as long.
  const int64_t overlap = mixer.indexer ? 2 : 1;
  CacheGroup sums = {GroupKind::kWindow, 8 / overlap,
                     overlap * mixer.tokens_per_summary};
  const int64_t bytes_per_size = sums.block_tokens * overlap * kBytesPerElement;
  sums.pages.push_back(
      CompressedPages(mixer.layers, bytes_per_size * mixer.latent_size));
  if (mixer.indexer)
    sums.pages.push_back(CompressedPages(
        mixer.layers, bytes_per_size * mixer.indexer->head_size));
  return sums;
}

// DeepSeek-V4's summaries are one bucket, and its recent tokens another.
std::vector<CacheGroup> CompressedBuckets(const Model& model,
                                          const CacheFormat& format) {
  const bool is_shared = SharesSummaries(model);
  CacheGroup summaries = {GroupKind::kFull, is_shared
                                                ? kSharedSummaryBlockTokens
                                                : kSummaryBlockTokens};
  std::vector<CacheGroup> buckets = {
      {GroupKind::kWindow,
       is_shared ? kSharedRecentBlockTokens : kRecentBlockTokens,
       0,
       {{}}}};
  for (const Mixer& mixer : model.mixers) {
    const LayerCache cache = CacheOf(mixer, 1, format);
    buckets[0].span_tokens = mixer.span_tokens;
    buckets[0].pages[0] =
        CompressedPages(buckets[0].pages[0].layers | mixer.layers,
                        buckets[0].block_tokens * cache.token_bytes);
    if (mixer.tokens_per_summary == 0) continue;
    const int64_t count = summaries.block_tokens / mixer.tokens_per_summary;
    summaries.pages.push_back(
        CompressedPages(mixer.layers, count * cache.token_bytes));
    if (mixer.indexer)
      summaries.pages.push_back(
          CompressedPages(mixer.layers, count * cache.index_bytes));
    if (mixer.tokens_per_summary > 1)
      buckets.push_back(PendingSums(model, mixer));
  }
  if (!summaries.pages.empty()) buckets.push_back(std::move(summaries));
  return buckets;
}

// With pooled keys, the index has pages of its own, and a ring for the tokens
// that await their key. A state's page is as large as attention's.
std::vector<CacheGroup> PooledBuckets(const Ranks& ranks, const Mixer& indexed,
                                      const CacheFormat& format) {
  std::vector<CacheGroup> buckets = PlainBuckets(ranks, format);
  const LayerCache cache =
      CacheOf(indexed, ranks.WaysOf(Role::kAttention), format);
  for (CacheGroup& bucket : buckets) {
    bucket.pages[0].bytes = bucket.block_tokens * cache.token_bytes;
    if (bucket.kind == GroupKind::kFull)
      bucket.pages.push_back(
          {indexed.layers, bucket.block_tokens * cache.index_bytes});
  }
  const Mixer::Indexer indexer = indexed.indexer.value_or(Mixer::Indexer());
  buckets.push_back(
      {GroupKind::kRing,
       indexer.tokens_per_key,
       0,
       {{indexed.layers, indexer.tokens_per_key * 4 * indexer.head_size}}});
  return buckets;
}

}  // namespace

std::vector<CacheGroup> CacheGroupsOf(const Ranks& ranks) {
  const Model& model = ranks.model;
  const CacheFormat format = ranks.engine.memory.cache_format(ranks);
  if (HasMixer(model, Mixer::Kind::kCompressed))
    return PackedGroups(CompressedBuckets(model, format));
  for (const Mixer& mixer : model.mixers) {
    if (mixer.packed_block_tokens > 0)
      return PackedGroups(PlainBuckets(ranks, format));
    if (mixer.indexer && mixer.indexer->tokens_per_key > 1)
      return PackedGroups(PooledBuckets(ranks, mixer, format));
  }
  return UniformGroups(PlainBuckets(ranks, format));
}

}  // namespace tileplan::llm
