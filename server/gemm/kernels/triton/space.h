// The configs that are tried for a Triton kernel when the caller gives none.

#ifndef TILEPLAN_SERVER_GEMM_KERNELS_TRITON_SPACE_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_TRITON_SPACE_H_

#include <optional>
#include <vector>

#include "server/gemm/kernels/triton/launch_limits.h"

namespace tileplan::kernels {

// vLLM's tuning space, less what never wins there. On AMD, rules set the
// stages, and mostly the warps.
std::vector<KernelConfig> OwnSpace(const Target& target,
                                   const GemmFormat& format);

// Refuses a config of that space that may launch, but has no room to spare.
std::optional<Refusal> CheckWorthOffering(const Target& target,
                                          const GemmFormat& format,
                                          const KernelConfig& config);

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_TRITON_SPACE_H_
