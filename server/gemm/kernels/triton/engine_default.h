#ifndef TILEPLAN_SERVER_GEMM_KERNELS_TRITON_ENGINE_DEFAULT_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_TRITON_ENGINE_DEFAULT_H_

#include <optional>
#include <vector>

#include "server/gemm/kernels/target.h"

namespace tileplan::kernels {

// What vLLM 0.35.0 or SGLang 1.0.1 launches when it finds no tuned file. Only
// experts and block-scaled GEMMs have one.
std::optional<KernelConfig> EngineDefault(const Target& target,
                                          const Problem& problem,
                                          Baseline baseline = Baseline::kVllm);

inline constexpr int kMostEngineDefaults = 9;

// Those of vLLM's that can launch, for any M, each once and with no group size.
std::vector<KernelConfig> EngineDefaults(const Target& target,
                                         const GemmFormat& format);

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_TRITON_ENGINE_DEFAULT_H_
