// Pads a vocabulary so that it shards evenly, and says which logits to mask. A
// padded weight row gives a logit of 0, which beats every negative real one.

#ifndef TILEPLAN_SERVER_LAYOUT_VOCAB_H_
#define TILEPLAN_SERVER_LAYOUT_VOCAB_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/layout/padding.h"
#include "server/layout/shard.h"

namespace tileplan {

enum class VocabRule : uint8_t { kTileAligned, kPowerOfTwo, kMegatron, kVllm };

// How much of an additive mask a kernel needs.
enum class MaskKind : uint8_t {
  kNone,
  kTail,  // Only whole tiles at the end of the last shard.
  kFull,
};

struct VocabSpec {
  int64_t vocab_size = 0;
  std::optional<int64_t> padded_size;  // If unset, `rule` chooses.
  Dims mesh;                           // Two extents.
  int64_t gather_axis = 0;
  std::optional<VocabRule> rule;
  std::optional<int64_t> multiple;  // In place of Megatron's 128 or vLLM's 64.
  int64_t tile_side = kDefaultTileSide;
  bool full_mask = false;
};

struct IndexRange {
  int64_t start = 0;
  int64_t end = 0;
};

struct VocabPlan {
  int64_t padded_size = 0;
  int64_t shard_count = 1;
  std::vector<Placement>
      placements;  // Of logits of shape [1, 1, batch, padded].
  MaskKind mask_kind = MaskKind::kNone;
  IndexRange masked;
  // These two are empty if the shards do not divide the padded size.
  int64_t shard_width = 0;
  std::vector<IndexRange> shard_masked;
};

absl::StatusOr<VocabPlan> PlanVocab(const VocabSpec& spec);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_LAYOUT_VOCAB_H_
