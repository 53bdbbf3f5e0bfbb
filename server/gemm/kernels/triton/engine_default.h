#ifndef TILEPLAN_SERVER_GEMM_KERNELS_TRITON_ENGINE_DEFAULT_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_TRITON_ENGINE_DEFAULT_H_

#include <optional>

#include "server/gemm/kernels/target.h"

namespace tileplan::kernels {

// What vLLM 0.35.0 launches when it finds no tuned file. Only experts and
// block-scaled GEMMs have one.
std::optional<KernelConfig> EngineDefault(const Target& target,
                                          const Problem& problem);

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_TRITON_ENGINE_DEFAULT_H_
