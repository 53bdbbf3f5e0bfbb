#include "server/layout/mesh.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_format.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// Saturates just past the limit.
int64_t CountCells(const Dims& extents) {
  int64_t count = 1;
  for (const int64_t extent : extents) {
    count = std::min(count * std::min(extent, kMaxMeshDevices + 1),
                     kMaxMeshDevices + 1);
  }
  return count;
}

}  // namespace

absl::StatusOr<Distribution> Distribution::Make(const Dims& mesh,
                                                const Dims& shape) {
  if (mesh.empty()) {
    return InvalidField("mesh",
                        "is empty; give each axis's extent, such as [8] or "
                        "[2, 4], or [1] for one device");
  }
  TILEPLAN_RETURN_IF_ERROR(CheckDims("mesh", mesh, 1));
  TILEPLAN_RETURN_IF_ERROR(CheckDims("distribution_shape", shape, 1));
  const int64_t device_count = CountCells(mesh);
  if (device_count > kMaxMeshDevices) {
    return FieldError(
        Reason::kLimitExceeded, "mesh",
        absl::StrFormat(
            "is %s, which has more than %d devices; use a smaller one",
            ToString(mesh), kMaxMeshDevices));
  }
  Distribution distribution;
  distribution.mesh_ = mesh;
  distribution.shape_ = shape.empty() ? mesh : shape;
  distribution.cell_count_ = CountCells(distribution.shape_);
  if (distribution.cell_count_ > device_count) {
    return InvalidField(
        "distribution_shape",
        absl::StrFormat("is %s, which has more cells than the mesh has "
                        "devices; use at most %d",
                        ToString(shape), device_count));
  }
  distribution.in_corner_ =
      std::ranges::equal(distribution.shape_, mesh, std::less_equal());
  return distribution;
}

Dims Distribution::Coordinates(int64_t cell) const {
  Dims coordinates(shape_.size());
  for (size_t axis = shape_.size(); axis-- > 0;) {
    coordinates[axis] = cell % shape_[axis];
    cell /= shape_[axis];
  }
  return coordinates;
}

int64_t Distribution::DeviceOf(int64_t cell) const {
  if (!in_corner_) return cell;
  const Dims coordinates = Coordinates(cell);
  int64_t device = 0;
  for (size_t axis = 0; axis < mesh_.size(); ++axis) {
    device = device * mesh_[axis] + coordinates[axis];
  }
  return device;
}

}  // namespace tileplan
