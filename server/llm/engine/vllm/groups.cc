#include "server/llm/engine/vllm/groups.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/llm/engine/common_rules.h"

namespace tileplan::llm {
namespace {

using GroupKind = CacheGroup::Kind;

constexpr int64_t kRocmAttentionBlockTokens = 16;
constexpr int64_t kDeltaNetChunkTokens = 64;
// DeepSeek-V4's, from vLLM's model of it.
constexpr int64_t kSummaryBlockTokens = 256;
constexpr int64_t kRecentBlockTokens = 64;
constexpr int64_t kCompressedPageMultiple = 576;

// Of every `count` layers in turn, the `index`th.
Layers Dealt(const Layers& layers, int64_t index, int64_t count) {
  if (count == 1) return layers;
  Layers dealt;
  const int64_t total = CountOf(layers);
  for (int64_t layer = 0, seen = 0; seen < total; ++layer) {
    if (layers[layer]) dealt[layer] = Remainder(seen++, count) == index;
  }
  return dealt;
}

int64_t LayerCountOf(const CacheGroup& group) {
  return CountOf(group.pages[0].layers);
}

// Into groups of at most `size` layers.
void AddDealt(const CacheGroup& bucket, int64_t size,
              std::vector<CacheGroup>& groups) {
  const int64_t count = CeilDiv(LayerCountOf(bucket), size);
  for (int64_t i = 0; i < count; ++i) {
    for (Pages& pages : groups.emplace_back(bucket).pages) {
      pages.layers = Dealt(pages.layers, i, count);
    }
  }
}

// ROCm's usual backend takes no attention sinks, no heads of two sizes and no
// images that attend both ways. The others keep the default.
int64_t BackendBlockTokens(const Ranks& ranks) {
  const Model& model = ranks.model;
  const bool is_unusual = HasLatents(model) || model.type == "gpt_oss" ||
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
    auto bucket = std::ranges::find(buckets, kind, &CacheGroup::kind);
    if (bucket == buckets.end()) {
      bucket = buckets.insert(bucket, {kind, block_tokens, mixer.span_tokens});
    }
    const auto& [each_bytes, index_bytes, own_state_bytes] = caches[i];
    bucket->pages.push_back(
        {mixer.layers,
         block_tokens * (each_bytes + index_bytes) + own_state_bytes});
  }
  return buckets;
}

// Pages are made equal, by longer blocks where that comes out even and else by
// padding. Groups are as large as the smallest bucket, or the largest if near.
std::vector<CacheGroup> UniformGroups(std::vector<CacheGroup> buckets) {
  if (buckets.size() <= 1) return buckets;
  int64_t page_bytes = 0;
  int64_t fewest = INT64_MAX;
  int64_t most = 0;
  for (CacheGroup& bucket : buckets) {
    Pages all;
    for (const Pages& pages : bucket.pages) {
      all = {all.layers | pages.layers, std::max(all.bytes, pages.bytes)};
    }
    bucket.pages = {all};
    page_bytes = std::max(page_bytes, all.bytes);
    fewest = std::min(fewest, LayerCountOf(bucket));
    most = std::max(most, LayerCountOf(bucket));
  }
  std::vector<CacheGroup> groups;
  for (CacheGroup& bucket : buckets) {
    int64_t& bytes = bucket.pages[0].bytes;
    if (Divides(bytes, page_bytes)) bucket.block_tokens *= page_bytes / bytes;
    bytes = page_bytes;
    AddDealt(bucket, 2 * most < 3 * fewest ? most : fewest, groups);
  }
  return groups;
}

// The size, from `least` up, that leaves the fewest places empty.
int64_t BestGroupSize(const std::vector<CacheGroup>& buckets, int64_t least) {
  int64_t best = least;
  int64_t fewest_empty = INT64_MAX;
  for (int64_t size = least; size <= LayerCountOf(buckets[0]); ++size) {
    int64_t empty = 0;
    for (const CacheGroup& bucket : buckets) {
      empty += RoundUp(LayerCountOf(bucket), size) - LayerCountOf(bucket);
    }
    if (empty > fewest_empty) continue;
    best = size;
    fewest_empty = empty;
  }
  return best;
}

// DeepSeek-V4 packs unequal pages. All its summaries are one group. Recent
// tokens are windows, and so are the float32 sums that await the next summary.
std::vector<CacheGroup> PackedGroups(const Ranks& ranks,
                                     const CacheFormat& format) {
  const auto page = [](const Layers& layers, int64_t bytes) {
    return Pages{layers, RoundUp(bytes, kCompressedPageMultiple)};
  };
  CacheGroup summaries = {GroupKind::kFull, kSummaryBlockTokens};
  std::vector<CacheGroup> windows = {
      {GroupKind::kWindow, kRecentBlockTokens, 0, {{}}}};
  int64_t least_size = 1;
  for (const Mixer& mixer : ranks.model.mixers) {
    const LayerCache cache = CacheOf(mixer, 1, format);
    windows[0].span_tokens = mixer.span_tokens;
    windows[0].pages[0] = page(windows[0].pages[0].layers | mixer.layers,
                               kRecentBlockTokens * cache.token_bytes);
    if (mixer.tokens_per_summary == 0) continue;
    const int64_t count = kSummaryBlockTokens / mixer.tokens_per_summary;
    summaries.pages.push_back(page(mixer.layers, count * cache.token_bytes));
    // An indexed layer's summaries overlap, so it keeps twice as much for
    // twice as long, in blocks half as long.
    const int64_t overlap = mixer.indexer ? 2 : 1;
    CacheGroup sums = {GroupKind::kWindow, 8 / overlap,
                       overlap * mixer.tokens_per_summary};
    const int64_t bytes_per_size = sums.block_tokens * overlap * 2 * 4;
    sums.pages.push_back(
        page(mixer.layers, bytes_per_size * mixer.latent_size));
    if (mixer.indexer) {
      summaries.pages.push_back(page(mixer.layers, count * cache.index_bytes));
      sums.pages.push_back(
          page(mixer.layers, bytes_per_size * mixer.indexer->head_size));
      least_size = CountOf(mixer.layers);
    }
    windows.push_back(std::move(sums));
  }
  std::vector<CacheGroup> groups = {summaries};
  const int64_t size = BestGroupSize(windows, least_size);
  for (const CacheGroup& bucket : windows) AddDealt(bucket, size, groups);
  return groups;
}

}  // namespace

std::vector<CacheGroup> CacheGroupsOf(const Ranks& ranks) {
  const CacheFormat format = ranks.engine.memory.cache_format(ranks);
  return HasMixer(ranks.model, Mixer::Kind::kCompressed)
             ? PackedGroups(ranks, format)
             : UniformGroups(PlainBuckets(ranks, format));
}

}  // namespace tileplan::llm
