// staggerU. Workgroups that all start at K = 0 ask the same memory channels at
// the same moment. Starting them at different steps spreads that load, at the
// price of keeping more of an operand in L2.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_STAGGER_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_STAGGER_H_

#include <cstdint>

#include "server/gemm/config.h"
#include "server/gemm/origami/mapping.h"
#include "server/gemm/problem.h"

namespace tileplan::origami {

// `wgm` is not 0.
Stagger ChooseStagger(const Machine& machine, const GemmFormat& format,
                      const GridLayout& layout, int64_t wgm);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_STAGGER_H_
