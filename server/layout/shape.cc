#include "server/layout/shape.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {

std::string ToString(const Dims& dims) {
  constexpr int64_t kShownDims = 8;
  const auto shown_end = dims.begin() + std::min(std::ssize(dims), kShownDims);
  return absl::StrCat("[", absl::StrJoin(dims.begin(), shown_end, ", "),
                      shown_end == dims.end() ? "]" : ", ...]");
}

absl::Status CheckDims(absl::string_view field, const Dims& dims,
                       int64_t least) {
  for (int64_t i = 0; i < std::ssize(dims); ++i) {
    if (dims[i] < least) return CheckAtLeast(Indexed(field, i), dims[i], least);
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> NormalizeDim(int64_t dim, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (dim >= -count && dim < count) return dim < 0 ? dim + count : dim;
  if (rank == 0) {
    return InvalidField(
        "", absl::StrFormat(
                "is %d, but the shape is a scalar's and has no dims", dim));
  }
  return InvalidField(
      "", absl::StrFormat("is %d, out of range for a tensor of rank %d; set it "
                          "to between %d and %d",
                          dim, count, -count, count - 1));
}

absl::StatusOr<int64_t> RoundUpSize(int64_t size, int64_t multiple) {
  if (const auto rounded = CheckedRoundUp(size, multiple)) return *rounded;
  return FieldError(
      Reason::kOverflow, "",
      absl::StrFormat("is %d, which overflows 64 bits when rounded up to a "
                      "multiple of %d; use a smaller size or multiple",
                      size, multiple));
}

}  // namespace tileplan
