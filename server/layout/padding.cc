#include "server/layout/padding.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

absl::StatusOr<PadPlan> Unpadded(const Dims& shape) {
  TILEPLAN_RETURN_IF_ERROR(CheckDims("shape", shape, 0));
  return PadPlan{Dims(shape.size(), 0), shape};
}

absl::Status Grow(PadPlan& plan, size_t dim, int64_t size) {
  const int64_t current = plan.padded_shape[dim];
  if (size < current) {
    return InvalidField(
        "", absl::StrFormat("is %d, smaller than current size %d of dim %d; "
                            "padding cannot shrink, so set it to %d or more",
                            size, current, dim, current));
  }
  plan.pad_widths[dim] = size - current;
  plan.padded_shape[dim] = size;
  return absl::OkStatus();
}

absl::Status GrowToMultiple(PadPlan& plan, size_t dim, int64_t multiple) {
  TILEPLAN_ASSIGN_WITHIN(Indexed("shape", dim), const int64_t size,
                         RoundUpSize(plan.padded_shape[dim], multiple));
  return Grow(plan, dim, size);
}

}  // namespace

absl::StatusOr<PadPlan> PadToShape(const Dims& shape, const Dims& target) {
  TILEPLAN_ASSIGN_OR_RETURN(PadPlan plan, Unpadded(shape));
  if (target.size() != shape.size()) {
    return InvalidField(
        "target_shape",
        absl::StrFormat("has rank %d and shape has rank %d; give one size for "
                        "each dim",
                        target.size(), shape.size()));
  }
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (const absl::Status grown = Grow(plan, dim, target[dim]); !grown.ok()) {
      return Within(Indexed("target_shape.dims", dim), grown);
    }
  }
  return plan;
}

absl::StatusOr<PadPlan> PadDimToSize(const Dims& shape, int64_t dim,
                                     int64_t size) {
  TILEPLAN_ASSIGN_OR_RETURN(PadPlan plan, Unpadded(shape));
  TILEPLAN_ASSIGN_WITHIN("target_size.dim", const size_t index,
                         NormalizeDim(dim, shape.size()));
  TILEPLAN_RETURN_IF_ERROR(Within("target_size.size", Grow(plan, index, size)));
  return plan;
}

absl::StatusOr<PadPlan> PadDimToMultiple(const Dims& shape, int64_t dim,
                                         int64_t multiple) {
  TILEPLAN_ASSIGN_OR_RETURN(PadPlan plan, Unpadded(shape));
  TILEPLAN_ASSIGN_WITHIN("target_multiple.dim", const size_t index,
                         NormalizeDim(dim, shape.size()));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("target_multiple.multiple", multiple, 1));
  TILEPLAN_RETURN_IF_ERROR(GrowToMultiple(plan, index, multiple));
  return plan;
}

absl::StatusOr<PadPlan> PadToTile(const Dims& shape, int64_t tile_side) {
  TILEPLAN_ASSIGN_OR_RETURN(PadPlan plan, Unpadded(shape));
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("target_tile.side", tile_side, 1));
  const size_t first_tiled = shape.size() - std::min<size_t>(shape.size(), 2);
  for (size_t dim = first_tiled; dim < shape.size(); ++dim) {
    TILEPLAN_RETURN_IF_ERROR(GrowToMultiple(plan, dim, tile_side));
  }
  return plan;
}

absl::Status CheckFill(double fill_value, DataType type) {
  if (CanHold(type, fill_value)) return absl::OkStatus();
  return InvalidField(
      "fill_value",
      absl::StrFormat("is %.17g, which %s cannot hold; use %s within its range",
                      fill_value, DataTypeName(type),
                      IsInteger(type) ? "a whole number" : "a number"));
}

}  // namespace tileplan
