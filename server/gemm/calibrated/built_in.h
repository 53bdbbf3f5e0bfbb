// The constants and the tuned winners that tileplan ships, from data/.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_BUILT_IN_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_BUILT_IN_H_

#include "server/gemm/calibrated/calibration.h"

namespace tileplan::calibrated {

const Calibration& BuiltIn();

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_BUILT_IN_H_
