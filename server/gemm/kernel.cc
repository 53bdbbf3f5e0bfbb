#include "server/gemm/kernel.h"

#include <iterator>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/base/enum_values.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// In the enum's order.
constexpr absl::string_view kNames[] = {
    "triton",         "triton_moe", "aiter",           "aiter_moe_up",
    "aiter_moe_down", "tensile",    "tensile_stream_k"};
static_assert(HasRowForEach<Kernel>(kNames));

}  // namespace

absl::string_view KernelName(Kernel kernel) {
  return kNames[static_cast<int>(kernel)];
}

absl::StatusOr<Kernel> ParseKernel(absl::string_view name) {
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if (kNames[i] == name) return static_cast<Kernel>(i);
  }
  return InvalidField("",
                      absl::StrCat("is ", Quoted(name), "; the kernels are ",
                                   absl::StrJoin(kNames, ", ")));
}

absl::Status CheckKernelRuns(std::optional<Kernel> kernel,
                             const Problem& problem) {
  const bool takes_experts = kernel == Kernel::kTritonMoe ||
                             kernel == Kernel::kAiterMoeUp ||
                             kernel == Kernel::kAiterMoeDown;
  if (takes_experts == (problem.experts.count > 0)) return absl::OkStatus();
  return InvalidField(
      "expert_count",
      takes_experts
          ? absl::StrCat(
                "is unset, but the kernel is ", KernelName(*kernel),
                "; set it and experts_per_token, or name a dense kernel")
          : "is set; name a kernel that runs experts: triton_moe, aiter_moe_up "
            "or aiter_moe_down");
}

absl::InlinedVector<Launch, 2> LaunchesOf(Kernel kernel,
                                          const Problem& problem) {
  const GemmShape& shape = problem.shape;
  if (kernel != Kernel::kTritonMoe)
    return {{shape.n, shape.k, kernel == Kernel::kAiterMoeDown}};
  return {{problem.experts.ungated ? shape.n : 2 * shape.n, shape.k, false},
          {shape.k, shape.n, true}};
}

absl::StatusOr<TritonVersion> ParseTritonVersion(absl::string_view text) {
  TritonVersion version;
  if (text.empty()) return version;
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(text, '.');
  if (absl::SimpleAtoi(parts.first, &version.major_number) &&
      absl::SimpleAtoi(parts.second, &version.minor_number) &&
      version.major_number > 0 && version.minor_number >= 0) {
    return version;
  }
  return InvalidField("",
                      absl::StrCat("is ", Quoted(text),
                                   "; give it as Triton does, such as 3.9.0"));
}

}  // namespace tileplan
