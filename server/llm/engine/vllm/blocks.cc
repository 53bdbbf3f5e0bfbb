#include "server/llm/engine/vllm/blocks.h"

#include <algorithm>
#include <vector>

#include "server/base/arithmetic.h"
#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/vllm/groups.h"

namespace tileplan::llm {
namespace {

class BlockPlanner : public CachePlanner {
 public:
  explicit BlockPlanner(const Ranks& ranks)
      : ranks_(ranks), groups_(CacheGroupsOf(ranks)) {
    // A stage pays for its fullest group.
    for (const Stage& stage : ranks.Stages()) {
      const Layers held = stage.HeldLayers();
      int64_t& most_bytes = block_bytes_.emplace_back();
      for (const CacheGroup& group : groups_) {
        double bytes = 0;
        for (const Pages& pages : group.pages) {
          bytes += Real(CountOf(pages.layers & held)) * Real(pages.bytes);
        }
        most_bytes = std::max(most_bytes, WholeBytes(bytes));
      }
    }
  }

  Capacity Divide(std::span<const int64_t> stage_bytes,
                  const Settings& settings,
                  const Overhead& /*overhead*/) const override {
    const StepLimits limits =
        ranks_.engine.memory.step_limits(ranks_, settings);
    const int64_t need =
        BlocksForOne(settings.sequence_tokens, limits.batched_tokens);
    Capacity capacity = {.holds_sequence = std::ranges::min(stage_bytes) > 0,
                         .sequence_count = limits.sequence_count};
    const auto tokens_in = [&](int64_t block_count) {
      return WholeBytes(Real(block_count) / Real(need) *
                        Real(settings.sequence_tokens));
    };
    int64_t block_count = INT64_MAX;
    for (size_t i = 0; i < stage_bytes.size(); ++i) {
      std::optional<int64_t>& tokens =
          capacity.stage_token_counts.emplace_back();
      if (block_bytes_[i] == 0) continue;
      const int64_t count =
          std::max<int64_t>(stage_bytes[i], 0) / block_bytes_[i];
      tokens = tokens_in(count);
      block_count = std::min(block_count, count);
    }
    if (groups_.empty()) return capacity;
    if (!capacity.holds_sequence) block_count = 0;
    capacity.block_count = block_count;
    capacity.token_count = tokens_in(block_count);
    capacity.concurrency = Real(block_count) / Real(need);
    capacity.holds_sequence = need < block_count;  // One block stands for none.
    if (HasState(ranks_.model)) {
      // A captured graph gives each sequence a block for its state.
      capacity.state_slot_count = capacity.most_sequence_count = block_count;
    }
    return capacity;
  }

  double SequencesIn(const Capacity& capacity, int64_t tokens) const override {
    return Real(capacity.block_count) /
           Real(BlocksForOne(tokens, /*batched_tokens=*/0));
  }

 private:
  // From each manager's max_allocated_blocks_per_request.
  int64_t BlocksForOne(int64_t sequence_tokens, int64_t batched_tokens) const {
    const VllmTraits& traits = ranks_.engine.vllm;
    const int64_t in_flight =
        batched_tokens *
        (traits.overlaps_steps ? ranks_.layout.pipeline_parallel + 1 : 1);
    int64_t count = 0;
    for (const auto& [kind, block_tokens, span_tokens, pages] : groups_) {
      switch (kind) {
        case CacheGroup::Kind::kFull:
          count += CeilDiv(sequence_tokens, block_tokens);
          break;
        case CacheGroup::Kind::kWindow:  // It may start within a block.
          count +=
              CeilDiv(std::min(span_tokens - 1 + in_flight, sequence_tokens),
                      block_tokens) +
              1;
          break;
        case CacheGroup::Kind::kChunk:
          count += CeilDiv(std::min(span_tokens + in_flight, sequence_tokens),
                           block_tokens);
          break;
        case CacheGroup::Kind::kRing:
          ++count;
          break;
        case CacheGroup::Kind::kState:
          count += (traits.caches_state_prefixes ? 3 : 1) +
                   ranks_.model.mtp_layer_count;
          break;
      }
    }
    return count;
  }

  Ranks ranks_;
  std::vector<CacheGroup> groups_;
  std::vector<int64_t> block_bytes_;  // For each stage.
};

}  // namespace

std::unique_ptr<CachePlanner> NewBlockPlanner(const Ranks& ranks) {
  return std::make_unique<BlockPlanner>(ranks);
}

}  // namespace tileplan::llm
