// Padding plans. Padding always goes at the high end of a dim, and nothing here
// ever shrinks one. Field names in errors are those of PlanPaddingRequest.

#ifndef TILEPLAN_SERVER_LAYOUT_PADDING_H_
#define TILEPLAN_SERVER_LAYOUT_PADDING_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/base/data_type.h"
#include "server/layout/shape.h"

namespace tileplan {

// The side of Tenstorrent's tiles.
inline constexpr int64_t kDefaultTileSide = 32;

struct PadPlan {
  Dims pad_widths;
  Dims padded_shape;
};

absl::StatusOr<PadPlan> PadToShape(const Dims& shape, const Dims& target);

absl::StatusOr<PadPlan> PadDimToSize(const Dims& shape, int64_t dim,
                                     int64_t size);

absl::StatusOr<PadPlan> PadDimToMultiple(const Dims& shape, int64_t dim,
                                         int64_t multiple);

// Rounds up the last two dims, or as many as there are.
absl::StatusOr<PadPlan> PadToTile(const Dims& shape, int64_t tile_side);

absl::Status CheckFill(double fill_value, DataType type);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_LAYOUT_PADDING_H_
