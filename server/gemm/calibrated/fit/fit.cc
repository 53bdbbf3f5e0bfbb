#include "server/gemm/calibrated/fit/fit.h"

#include <cminpack.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "server/gemm/calibrated/fit/loss.h"

namespace tileplan::calibrated {
namespace {

using Cases = std::vector<const Case*>;

constexpr int kCount = std::size(kConstantFields);
// In a pooled fit no kind has more problems than this, so that none drowns the
// rest.
constexpr size_t kPooledProblems = 150;

// The unknowns are the logs of the constants over their priors, plus this.
// MINPACK sizes its steps by them, so they should not be near 0.
constexpr double kOffset = 10;

struct Objective {
  Constants At(const double* unknowns) const {
    Constants constants = prior;
    for (const auto& [name, member] : kConstantFields)
      constants.*member *= std::exp(*unknowns++ - kOffset);
    return constants;
  }

  static int Evaluate(void* self, int /*residual_count*/, int /*count*/,
                      const double* unknowns, double* residuals, int /*flag*/) {
    const auto& objective = *static_cast<const Objective*>(self);
    for (int i = 0; i < kCount; ++i)
      residuals[i] = std::sqrt(2.0) * (unknowns[i] - kOffset);
    objective.loss.Evaluate(objective.At(unknowns), residuals + kCount);
    return 0;
  }

  const Loss& loss;
  Constants prior;
};

// Levenberg-Marquardt, with derivatives by differences.
Constants Minimise(const Loss& loss, const Constants& prior) {
  constexpr double kLossTolerance = 1e-4;
  constexpr double kStepTolerance = 1e-5;
  constexpr int kMaxEvaluations = 30 * (kCount + 1);
  constexpr double kSquaredDifferenceStep = 1e-10;
  constexpr double kFirstStep =
      1.5 / (kOffset * 4);  // A share of the unknowns' norm.
  constexpr int kUseGivenScales = 2;

  Objective objective = {loss, prior};
  const int rows = kCount + static_cast<int>(loss.residual_count());
  std::array<double, kCount> unknowns;
  unknowns.fill(kOffset);
  std::array<double, kCount> scales;
  scales.fill(1);
  std::vector<double> residuals(rows), scratch(rows),
      jacobian(static_cast<size_t>(rows) * kCount);
  double work[4][kCount];
  int pivots[kCount];
  int evaluations = 0;
  // However it ends, the unknowns are the best that it saw.
  lmdif(Objective::Evaluate, &objective, rows, kCount, unknowns.data(),
        residuals.data(), kLossTolerance, kStepTolerance, 0, kMaxEvaluations,
        kSquaredDifferenceStep, scales.data(), kUseGivenScales, kFirstStep, 0,
        &evaluations, jacobian.data(), rows, pivots, work[0], work[1], work[2],
        work[3], scratch.data());

  Constants fitted = objective.At(unknowns.data());
  for (const auto& [name, member] : kConstantFields)
    fitted.*member = std::stod(absl::StrFormat("%.3g", fitted.*member));
  return fitted;
}

struct Kind {
  Lineage lineage;
  Cases cases;
};

// aiter's tables hold thousands of m for one weight, so a timed winner stands
// for its whole octave.
std::map<std::string, Kind> ByKind(std::span<const Case* const> cases) {
  std::map<std::string, Kind> kinds;
  std::set<std::tuple<ListKey, const Device*, int64_t, int64_t, int>> octaves;
  for (const Case* each : cases) {
    const auto& [board, kernel, problem, timings, failures] = each->timed;
    if (each->is_winner && timings[0].time_us > 0 &&
        !octaves
             .emplace(ListOf(*each), board.profile, problem.shape.n,
                      problem.shape.k,
                      std::bit_width(static_cast<uint64_t>(problem.shape.m)))
             .second) {
      continue;
    }
    const Lineage lineage(board.profile->arch, kernel, problem.format);
    kinds.try_emplace(lineage.own, Kind{lineage})
        .first->second.cases.push_back(each);
  }
  return kinds;
}

// At most `most` of the cases, evenly spaced.
void AddCases(const Cases& cases, size_t most, const Rivals& rivals,
              const Constants* anchor, Loss& loss) {
  const size_t count = std::min(most, cases.size());
  for (size_t i = 0; i < count; ++i)
    loss.Add(*cases[i * cases.size() / count], rivals, anchor);
}

Constants FitKind(const Kind& kind, const Rivals& rivals,
                  const Constants& anchor, const Constants& prior) {
  Loss loss;
  AddCases(kind.cases, SIZE_MAX, rivals, &anchor, loss);
  return Minimise(loss, prior);
}

}  // namespace

ConstantSets FitFromScratch(std::span<const Case* const> cases) {
  const Rivals rivals(cases);
  const std::map<std::string, Kind> kinds = ByKind(cases);
  ConstantSets sets;
  Loss pooled;
  for (const auto& [name, kind] : kinds)
    AddCases(kind.cases, kPooledProblems, rivals, nullptr, pooled);
  const Constants shared = sets[kSharedSet].values =
      Minimise(pooled, Constants());

  std::map<std::string, Loss> vendors;
  for (const auto& [name, kind] : kinds)
    AddCases(kind.cases, kPooledProblems, rivals, &shared,
             vendors[kind.lineage.vendor]);
  for (const auto& [name, loss] : vendors)
    sets[name].values = Minimise(loss, shared);

  for (const auto& [name, kind] : kinds) {
    const bool has_sweeps = !std::ranges::all_of(kind.cases, &Case::is_winner);
    sets[name] = {
        FitKind(kind, rivals, shared, sets[kind.lineage.vendor].values),
        has_sweeps ? Evidence::kTimedSweeps : Evidence::kTunedWinners};
  }
  return sets;
}

ConstantSets Refit(std::span<const Case* const> cases,
                   const ConstantSets& parents) {
  const Rivals rivals(cases);
  ConstantSets sets;
  for (const auto& [name, kind] : ByKind(cases)) {
    const Constants& parent =
        FindConstants(parents, kind.lineage).second.values;
    sets[name] = {FitKind(kind, rivals, parent, parent),
                  Evidence::kUserTimings};
  }
  return sets;
}

}  // namespace tileplan::calibrated
