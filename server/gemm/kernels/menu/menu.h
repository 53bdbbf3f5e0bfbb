// The candidates of a named kernel, sorted into those that a model may score
// and those that it may not. Both models choose from this.

#ifndef TILEPLAN_SERVER_GEMM_KERNELS_MENU_MENU_H_
#define TILEPLAN_SERVER_GEMM_KERNELS_MENU_MENU_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "server/gemm/kernels/target.h"
#include "server/gemm/kernels/triton/launch_limits.h"

namespace tileplan::kernels {

struct Candidate {
  int32_t index = 0;  // Among the caller's, or else in the kernel's own space.
  KernelConfig config;  // With its warps, stages and split.
  // Outside the space, so on offer only where it is the engine's default.
  bool only_as_default = false;
};

struct Menu {
  // With no `candidates`, the kernel's own space.
  Menu(const Target& target, const GemmFormat& format,
       const std::optional<CandidateSet>& candidates);

  // NO_ELIGIBLE_CANDIDATE, for when nothing is left to choose.
  static absl::Status NothingLeft(const std::vector<Rejection>& rejections);

  std::vector<Candidate> offered;
  std::vector<Rejection> refused;
};

// Refuses a prebuilt kernel with no candidates.
absl::Status CheckHasCandidates(const Selection& selection);

// The most that a Menu for the selection can hold.
int64_t MaxMenuSize(const Selection& selection);

}  // namespace tileplan::kernels

#endif  // TILEPLAN_SERVER_GEMM_KERNELS_MENU_MENU_H_
