// The lines that aiter prints for a shape that its tables lack.

#ifndef TILEPLAN_SERVER_SHAPES_AITER_NOTICES_H_
#define TILEPLAN_SERVER_SHAPES_AITER_NOTICES_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/shapes/logged_gemm.h"

namespace tileplan::shapes {

inline constexpr absl::string_view kAiterShapeMark = "shape is ";
inline constexpr absl::string_view kAiterUntunedMark = "not found tuned config";

// `notice` starts at kAiterShapeMark. The table that it names gives the types.
absl::StatusOr<LoggedGemm> ParseAiterNotice(absl::string_view notice);

}  // namespace tileplan::shapes

#endif  // TILEPLAN_SERVER_SHAPES_AITER_NOTICES_H_
