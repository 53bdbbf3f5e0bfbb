// The commands that HIPBLASLT_LOG_MASK=32 prints, or that a person types.

#ifndef TILEPLAN_SERVER_SHAPES_HIPBLASLT_H_
#define TILEPLAN_SERVER_SHAPES_HIPBLASLT_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/shapes/logged_gemm.h"

namespace tileplan::shapes {

inline constexpr absl::string_view kBenchCommand = "hipblaslt-bench ";

// One command. `is_terminated` is whether anything follows, as nothing would in
// a cut file.
absl::StatusOr<LoggedGemm> ParseBenchCommand(absl::string_view command,
                                             bool is_terminated);

}  // namespace tileplan::shapes

#endif  // TILEPLAN_SERVER_SHAPES_HIPBLASLT_H_
