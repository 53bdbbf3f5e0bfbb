#ifndef TILEPLAN_SERVER_LAYOUT_SHAPE_H_
#define TILEPLAN_SERVER_LAYOUT_SHAPE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan {

// One number for each dim of a tensor, or each axis of a mesh.
using Dims = std::vector<int64_t>;

// "[2, 4]", cut short if it is long.
std::string ToString(const Dims& dims);

// Fails on the first entry below `least`.
absl::Status CheckDims(absl::string_view field, const Dims& dims,
                       int64_t least);

// Counts a negative dim from the end, as NumPy does, but never wraps twice.
absl::StatusOr<size_t> NormalizeDim(int64_t dim, size_t rank);

// The least multiple that is at least `size`. Overflow is an error.
absl::StatusOr<int64_t> RoundUpSize(int64_t size, int64_t multiple);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_LAYOUT_SHAPE_H_
