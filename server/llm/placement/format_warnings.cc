#include "server/llm/placement/format_warnings.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/llm/engine/execution.h"

namespace tileplan::llm {
namespace {

// Whether aiter would give some such matrix a better kernel.
bool AiterWouldHelp(const Ranks& ranks, Execution execution) {
  if (ranks.aiter_moe || !HasAiterKernels(ranks.arch) ||
      ranks.model.description)
    return false;
  Deployment with_aiter = ranks.deployment;
  with_aiter.aiter = true;
  with_aiter.aiter_moe.reset();
  const Ranks switched(ranks.model, with_aiter);
  return std::ranges::any_of(ranks.model.matrices, [&](const Matrix& matrix) {
    return ExecutionOf(ranks, matrix) == execution &&
           ExecutionOf(switched, matrix) < execution;
  });
}

const Matrix* FirstRunAs(const Ranks& ranks, Execution execution) {
  for (const Matrix& matrix : ranks.model.matrices) {
    const bool is_as_made =
        execution == Execution::kWeightOnly &&
        (IsWeightOnly(matrix.format) || !IsMicroscaled(matrix.format));
    if (ExecutionOf(ranks, matrix) == execution && !is_as_made) return &matrix;
  }
  return nullptr;
}

double WidenedGib(const std::vector<Weight>& weights) {
  double bytes = 0;
  for (const Weight& weight : weights) {
    if (weight.execution == Execution::kWidened) bytes += Real(weight.bytes);
  }
  return bytes / 0x1p30;
}

}  // namespace

void WarnOfFormats(const Ranks& ranks, const std::vector<Weight>& weights,
                   std::vector<std::string>& notes) {
  const absl::string_view engine = ranks.engine.name;
  const absl::string_view arch = InfoOf(ranks.arch).name;
  const auto advice = [&](Execution execution) {
    return AiterWouldHelp(ranks, execution)
               ? " Turn aiter on, which has a kernel for them."
               : "";
  };
  if (const Matrix* matrix = FirstRunAs(ranks, Execution::kEmulated)) {
    const bool needs_quark = matrix->format.weight == StoredType::kMxfp4 ||
                             matrix->format.weight == StoredType::kMxfp6;
    notes.push_back(absl::StrFormat(
        "On %s, %s emulates %s: each step widens them to 16 bits, which saves "
        "memory but is slower than a 16-bit model.%s%s",
        arch, engine, Describe(matrix->format),
        needs_quark ? " It needs the amd-quark package." : "",
        advice(Execution::kEmulated)));
  }
  if (const Matrix* matrix = FirstRunAs(ranks, Execution::kWidened)) {
    notes.push_back(absl::StrFormat(
        "On %s, %s widens %s weights to 16 bits as it loads them, so they take "
        "%.1f GiB on %s.%s",
        arch, engine, InfoOf(matrix->format.weight).name, WidenedGib(weights),
        ranks.layout.pipeline_parallel > 1 ? "one rank of each stage together"
                                           : "a rank",
        advice(Execution::kWidened)));
  }
  if (const Matrix* matrix = FirstRunAs(ranks, Execution::kWeightOnly)) {
    notes.push_back(absl::StrFormat(
        "On %s, %s runs %s weight-only: they are multiplied in 16 bits.", arch,
        engine, Describe(matrix->format)));
  }
}

}  // namespace tileplan::llm
