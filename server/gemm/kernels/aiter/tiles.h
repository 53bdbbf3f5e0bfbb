#ifndef TILEPLAN_SERVER_GEMM_KERNELS_AITER_TILES_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_AITER_TILES_H_

#include "server/gemm/candidates.h"

namespace tileplan::kernels {

// aiter's kernels are prebuilt, and differ between releases. These tiles span
// the sizes that win in its tuned files.
const CandidateSet& AiterTiles();

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_AITER_TILES_H_
