// Values for the knobs that no model scores.

#ifndef TILEPLAN_SERVER_GEMM_KERNELS_TRITON_KNOBS_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_TRITON_KNOBS_H_

#include "server/gemm/kernels/target.h"

namespace tileplan::kernels {

// Fills in the warps, stages and split, which the models need.
KernelConfig WithScoredKnobs(const Target& target, const GemmFormat& format,
                             KernelConfig config);

// Fills in the rest, so that Triton can launch the config as it is.
KernelConfig Completed(const Target& target, const Problem& problem,
                       KernelConfig config);

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_TRITON_KNOBS_H_
