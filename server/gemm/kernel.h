// The kernels that a request can name.

#ifndef TILEPLAN_SERVER_GEMM_KERNEL_H_
#define TILEPLAN_SERVER_GEMM_KERNEL_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/gemm/problem.h"

namespace tileplan {

enum class Kernel : uint8_t {
  kTriton,
  kTritonMoe,  // Both expert GEMMs: n is an expert's width, k the hidden size.
  kAiter,
  kAiterMoeUp,
  kAiterMoeDown,
  kTensile,
  kTensileStreamK,
};

// "triton_moe".
absl::string_view KernelName(Kernel kernel);
absl::StatusOr<Kernel> ParseKernel(absl::string_view name);

// The others are prebuilt, and have neither a space nor limits that we know.
inline bool IsTriton(Kernel kernel) {
  return kernel == Kernel::kTriton || kernel == Kernel::kTritonMoe;
}

// Expert problems need an expert kernel, and dense ones any other, or none.
absl::Status CheckKernelRuns(std::optional<Kernel> kernel,
                             const Problem& problem);

// One of the GEMMs that a kernel launches for a problem.
struct Launch {
  int64_t n = 0;
  int64_t k = 0;
  bool is_down =
      false;  // Each pair of a token and an expert has its own row of A.
};

absl::InlinedVector<Launch, 2> LaunchesOf(Kernel kernel,
                                          const Problem& problem);

// The default is the newest whose use of LDS has been measured.
struct TritonVersion {
  int major_number = 3;
  int minor_number = 9;

  auto operator<=>(const TritonVersion&) const = default;
};

// Takes "3.9", or what triton.__version__ holds. Empty is the default.
absl::StatusOr<TritonVersion> ParseTritonVersion(absl::string_view text);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_KERNEL_H_
