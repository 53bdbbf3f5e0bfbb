// Origami's order over the candidates that a named kernel can launch.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_KERNEL_SELECTOR_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_KERNEL_SELECTOR_H_

#include <memory>

#include "server/gemm/selector.h"

namespace tileplan::origami {

// `model` is asked only about selections that name no kernel.
absl::StatusOr<std::unique_ptr<Selector>> NewKernelSelector(
    CostModel& model, const Selection& selection);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_KERNEL_SELECTOR_H_
