// Chooses a config by the best evidence that there is: the user's timings, the
// vote of tuned winners, or else the engine's default or the formula alone.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_SELECTOR_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_SELECTOR_H_

#include <memory>

#include "server/gemm/calibrated/model.h"

namespace tileplan::calibrated {

std::unique_ptr<Selector> NewCalibratedSelector(Model& model,
                                                const Selection& selection);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_SELECTOR_H_
