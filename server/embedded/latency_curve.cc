#include "server/embedded/latency_curve.h"

#include <limits>

namespace tileplan::embedded {

std::optional<LatencyCurve> LatencyCurve::Of(const Selection& selection,
                                             const Problem& problem) {
  if (selection.model != ModelName::kOrigami || selection.kernel ||
      !selection.candidates || selection.candidates->configs().size() != 1 ||
      !CheckKernelRuns(std::nullopt, problem).ok())
    return std::nullopt;
  absl::StatusOr<origami::PreparedSet> set = origami::PreparedSet::Make(
      origami::MakeMachine(selection.device, selection.cu_limit),
      problem.format, selection.candidates->configs());
  if (!set.ok()) return std::nullopt;
  return LatencyCurve(problem, *std::move(set));
}

std::optional<double> LatencyCurve::Cycles(const Mnk& sizes) const {
  Problem problem = problem_;
  problem.shape = {sizes.m, sizes.n, sizes.k, problem_.shape.batch};
  if (!CheckProblem(problem).ok()) return std::nullopt;
  const auto cycles = set_.CyclesOf(0, problem.shape);
  if (!cycles.ok()) return std::nullopt;
  return cycles->value_or(std::numeric_limits<double>::max());
}

}  // namespace tileplan::embedded
