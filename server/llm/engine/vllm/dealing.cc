#include "server/llm/engine/vllm/dealing.h"

#include <algorithm>
#include <cstdint>

#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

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

void AddDealt(const CacheGroup& bucket, int64_t count,
              std::vector<CacheGroup>& groups) {
  for (int64_t i = 0; i < count; ++i) {
    for (Pages& pages : groups.emplace_back(bucket).pages) {
      pages.layers = Dealt(pages.layers, i, count);
    }
  }
}

// Whether each of its page sizes is had by as many layers.
bool IsBalanced(const CacheGroup& bucket) {
  return std::ranges::all_of(bucket.pages, [&](const Pages& pages) {
    return CountOf(pages.layers) == LayerCountOf(bucket);
  });
}

// The layers in a group that leave the fewest places empty. 0 if no bucket with
// several page sizes asks for any number.
int64_t BestGroupSize(const std::vector<CacheGroup>& buckets) {
  std::vector<int64_t> counts;
  int64_t best = 0;
  for (const CacheGroup& bucket : buckets) {
    if (!IsBalanced(bucket)) continue;
    counts.push_back(LayerCountOf(bucket));
    if (bucket.pages.size() > 1) best = std::max(best, counts.back());
  }
  if (best == 0) return 0;
  int64_t fewest_empty = INT64_MAX;
  for (int64_t size = best; size <= std::ranges::max(counts); ++size) {
    int64_t empty = 0;
    for (const int64_t count : counts) empty += RoundUp(count, size) - count;
    if (empty > fewest_empty) continue;
    best = size;
    fewest_empty = empty;
  }
  return best;
}

}  // namespace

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
    bucket.pages.assign(1, all);
    page_bytes = std::max(page_bytes, all.bytes);
    fewest = std::min(fewest, LayerCountOf(bucket));
    most = std::max(most, LayerCountOf(bucket));
  }
  std::vector<CacheGroup> groups;
  for (CacheGroup& bucket : buckets) {
    int64_t& bytes = bucket.pages[0].bytes;
    if (Divides(bytes, page_bytes)) bucket.block_tokens *= page_bytes / bytes;
    bytes = page_bytes;
    AddDealt(
        bucket,
        CeilDiv(LayerCountOf(bucket), 2 * most < 3 * fewest ? most : fewest),
        groups);
  }
  return groups;
}

std::vector<CacheGroup> PackedGroups(const std::vector<CacheGroup>& buckets) {
  const int64_t size = BestGroupSize(buckets);
  const auto count_of = [&](const CacheGroup& bucket) {
    return size > 0 && IsBalanced(bucket) ? CeilDiv(LayerCountOf(bucket), size)
                                          : 1;
  };
  // These take few blocks however long a sequence is, so they are dealt to fit
  // the rest.
  const auto is_short = [&](const CacheGroup& bucket) {
    return bucket.kind != CacheGroup::Kind::kFull &&
           (bucket.kind != CacheGroup::Kind::kWindow || size == 0);
  };
  double block_bytes = 0;
  for (const CacheGroup& bucket : buckets) {
    double bytes = 0;
    for (const Pages& pages : bucket.pages)
      bytes += Real(is_short(bucket)
                        ? 1
                        : CeilDiv(CountOf(pages.layers), count_of(bucket))) *
               Real(pages.bytes);
    block_bytes = std::max(block_bytes, bytes);
  }
  std::vector<CacheGroup> groups;
  for (const CacheGroup& bucket : buckets) {
    int64_t count = count_of(bucket);
    if (is_short(bucket)) {
      const double fitting = std::clamp(
          block_bytes / Real(bucket.pages[0].bytes), 1.0, Real(kMaxLayers));
      count = std::max(
          count, CeilDiv(LayerCountOf(bucket), static_cast<int64_t>(fitting)));
    }
    AddDealt(bucket, count, groups);
  }
  return groups;
}

}  // namespace tileplan::llm
