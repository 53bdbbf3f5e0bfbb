// Fits constants to measurements, offline. A server only loads the result.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_FIT_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_FIT_H_

#include <span>

#include "server/gemm/calibrated/fit/measurements.h"

namespace tileplan::calibrated {

// The shared set, then each vendor's, then one for each architecture and kind
// of kernel. Each is pulled toward the one before.
ConstantSets FitFromScratch(std::span<const Case* const> cases);

// A set for each architecture and kind in `cases`, pulled toward the one of
// `parents` that serves it now.
ConstantSets Refit(std::span<const Case* const> cases,
                   const ConstantSets& parents);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_FIT_H_
