// A mesh is the physical grid of devices, numbered in row-major order. A tensor
// is spread over a *distribution*: a grid of cells, by default the mesh itself.

#ifndef TILEPLAN_SERVER_LAYOUT_MESH_H_
#define TILEPLAN_SERVER_LAYOUT_MESH_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/layout/shape.h"

namespace tileplan {

inline constexpr int64_t kMaxMeshDevices = 16384;

class Distribution {
 public:
  // An empty `shape` means the mesh's.
  static absl::StatusOr<Distribution> Make(const Dims& mesh, const Dims& shape);

  const Dims& shape() const { return shape_; }
  int64_t cell_count() const { return cell_count_; }

  // Cells are numbered in row-major order too.
  Dims Coordinates(int64_t cell) const;

  // A distribution of the mesh's rank that fits inside it sits in its corner.
  // Any other takes the devices in order.
  int64_t DeviceOf(int64_t cell) const;

 private:
  Distribution() = default;

  Dims mesh_;
  Dims shape_;
  int64_t cell_count_ = 0;
  bool in_corner_ = false;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_LAYOUT_MESH_H_
