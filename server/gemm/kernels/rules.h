// Values for the knobs that no model scores, and what an engine uses untuned.

#ifndef TILEPLAN_SERVER_GEMM_KERNELS_RULES_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_RULES_H_

#include <optional>

#include "server/gemm/kernels/target.h"

namespace tileplan::kernels {

// Fills in the warps, stages and split, which the models need.
KernelConfig WithScoredKnobs(const Target& target, const GemmFormat& format,
                             KernelConfig config);

// Fills in the rest, so that Triton can launch the config as it is.
KernelConfig Completed(const Target& target, const Problem& problem,
                       KernelConfig config);

// What vLLM 0.35.0 launches when it finds no tuned file. Only experts and
// block-scaled GEMMs have one.
std::optional<KernelConfig> EngineDefault(const Target& target,
                                          const Problem& problem);

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_RULES_H_
