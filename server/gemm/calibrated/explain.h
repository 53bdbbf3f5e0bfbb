#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_EXPLAIN_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_EXPLAIN_H_

#include "server/gemm/calibrated/time.h"
#include "server/gemm/selector.h"

namespace tileplan::calibrated {

Explanation Explain(const Gemms& gemms, const TileWork& work, double row_blocks,
                    const Constants& constants);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_EXPLAIN_H_
