// Chooses a config: by the formula, then the neighbours, the engine's default
// and any timings of the very problem.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_SELECTOR_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_SELECTOR_H_

#include <memory>

#include "server/gemm/calibrated/model.h"

namespace tileplan::calibrated {

std::unique_ptr<Selector> NewCalibratedSelector(Model& model,
                                                const Selection& selection);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_SELECTOR_H_
