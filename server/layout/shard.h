// Cuts a tensor across a distribution. Each axis of the distribution either
// copies the tensor or cuts one of its dims. Axes that name the same dim nest,
// the earlier one outermost.
//
// Under every policy:
// - the primary shards cover each element exactly once;
// - shards that differ only on copying axes hold the same range;
// - an empty range starts at its dim's global length.

#ifndef TILEPLAN_SERVER_LAYOUT_SHARD_H_
#define TILEPLAN_SERVER_LAYOUT_SHARD_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/layout/mesh.h"
#include "server/layout/shape.h"

namespace tileplan {

// What to do when the pieces do not divide a dim.
enum class UnevenPolicy : uint8_t {
  kStrict,  // Refuse.
  kChunk,   // Leave trailing shards short or empty, as DTensor does.
  kPad,     // Extend the dim at its end, and then cut evenly.
};

// The dim that an axis cuts, or nothing if it copies.
using Placement = std::optional<int64_t>;

struct ShardSpec {
  Dims shape;
  Dims mesh;
  Dims distribution_shape;  // Empty means the mesh.
  std::vector<Placement> placements;
  UnevenPolicy policy = UnevenPolicy::kStrict;
  int64_t alignment = 1;  // Under kPad, every cut length is a multiple of this.
};

struct Shard {
  int64_t device_index = 0;
  Dims offsets;
  Dims sizes;  // Real elements.
  Dims pad_widths;
  bool primary = true;  // Index 0 on every copying axis.
};

// A checked spec. Shards are made one at a time, so that a caller can judge the
// size of the whole first.
class ShardPlan {
 public:
  static absl::StatusOr<ShardPlan> Make(const ShardSpec& spec);

  const Distribution& distribution() const { return distribution_; }
  // With no negative dims.
  const std::vector<Placement>& placements() const { return placements_; }
  const Dims& padded_shape() const { return padded_shape_; }

  Shard ShardOf(int64_t cell) const;

 private:
  ShardPlan(Dims shape, Distribution distribution);

  Dims shape_;
  Dims padded_shape_;
  Distribution distribution_;
  std::vector<Placement> placements_;
};

absl::Status CheckPlacementCount(const Distribution& distribution,
                                 const std::vector<Placement>& placements);

// Whether a cell has index 0 on every copying axis.
bool IsPrimary(const Dims& coordinates,
               const std::vector<Placement>& placements);

// The length that a dim has when it is cut into `pieces`. An error's field is
// left for the caller to name.
absl::StatusOr<int64_t> LengthToCut(int64_t length, int64_t pieces,
                                    UnevenPolicy policy, int64_t alignment);

absl::Status CheckAlignment(UnevenPolicy policy, int64_t alignment);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_LAYOUT_SHARD_H_
