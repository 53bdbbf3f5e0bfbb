// Time in the matrix units, for one step along K.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_COMPUTE_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_COMPUTE_H_

#include "server/gemm/config.h"
#include "server/gemm/origami/tile.h"

namespace tileplan::origami {

double ComputeStepCycles(const Setting& setting, const Mnk& tile,
                         const Mnk& instruction);

// gfx950 has no xf32 instruction, and splits 32-bit operands into bf16 parts in
// its vector units. This is the share of that work that nothing hides.
double ConvertStepCycles(const Setting& setting, const Mnk& tile,
                         const Mnk& instruction);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_COMPUTE_H_
