// Whether a config compiles, launches and computes rightly. Speed plays no
// part.

#ifndef TILEPLAN_SERVER_GEMM_KERNELS_TRITON_LAUNCH_LIMITS_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_TRITON_LAUNCH_LIMITS_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "server/gemm/kernels/target.h"

namespace tileplan::kernels {

struct Refusal {
  absl::string_view reason;  // A literal that programs may rely on.
  std::string message;
};

// The first limit that the config breaks. Its warps, stages and split are set.
std::optional<Refusal> CheckLaunch(const Target& target,
                                   const GemmFormat& format,
                                   const KernelConfig& config);

// The same for LDS alone, by a rule that leaves room where CheckLaunch gives a
// caller the benefit of the doubt.
std::optional<Refusal> CheckLdsWithMargin(const Target& target,
                                          const GemmFormat& format,
                                          const KernelConfig& config);

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_TRITON_LAUNCH_LIMITS_H_
