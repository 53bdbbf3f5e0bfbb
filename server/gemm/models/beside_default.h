// Sets Origami's ranking of a named kernel beside the engine's default.

#ifndef TILEPLAN_SERVER_GEMM_MODELS_BESIDE_DEFAULT_H_
#define TILEPLAN_SERVER_GEMM_MODELS_BESIDE_DEFAULT_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/gemm/selector.h"

namespace tileplan {

// States each choice's gain. Unless the selection asks for Origami, the default
// also comes first: that model has never been judged against it.
absl::StatusOr<std::unique_ptr<Selector>> NewSelectorBesideDefault(
    CostModel& origami, const Selection& selection);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_MODELS_BESIDE_DEFAULT_H_
