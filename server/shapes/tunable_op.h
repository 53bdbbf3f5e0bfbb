// The results file of PyTorch's TunableOp.

#ifndef TILEPLAN_SERVER_SHAPES_TUNABLE_OP_H_
#define TILEPLAN_SERVER_SHAPES_TUNABLE_OP_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/shapes/logged_gemm.h"

namespace tileplan::shapes {

bool IsTunableOpLine(absl::string_view line);

// Gives nothing for a Validator row.
absl::StatusOr<std::optional<LoggedGemm>> ParseTunableOpLine(
    absl::string_view line, bool is_terminated);

}  // namespace tileplan::shapes

#endif  // TILEPLAN_SERVER_SHAPES_TUNABLE_OP_H_
