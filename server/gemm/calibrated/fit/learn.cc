#include "server/gemm/calibrated/fit/learn.h"

#include <array>
#include <future>
#include <utility>
#include <vector>

#include "server/gemm/calibrated/built_in.h"
#include "server/gemm/calibrated/fit/fit.h"
#include "server/gemm/calibrated/fit/rivals.h"

namespace tileplan::calibrated {
namespace {

constexpr int kNoFold = -1;

std::vector<const Case*> CasesWithout(int fold,
                                      const Measurements& measurements) {
  std::vector<const Case*> cases;
  for (const Case& each : measurements.cases) {
    if (each.Fold() != fold) cases.push_back(&each);
  }
  return cases;
}

ConstantSets FitWithout(int fold, const Measurements& measurements,
                        Fitting fitting) {
  if (fitting == Fitting::kNone) return {};
  const std::vector<const Case*> cases = CasesWithout(fold, measurements);
  return fitting == Fitting::kRefit ? Refit(cases, BuiltIn().constants)
                                    : FitFromScratch(cases);
}

Calibration GatherWithout(int fold, const Measurements& measurements,
                          ConstantSets constants) {
  const std::vector<const Case*> cases = CasesWithout(fold, measurements);
  Calibration learnt = {std::move(constants), TimedProblems(cases)};
  for (const Case* each : cases) {
    if (!IsEnginesWinner(*each)) continue;
    const TimedProblem& timed = each->timed;
    learnt.winners.insert(
        learnt.winners.end(), each->row_count,
        {timed.board, timed.kernel, timed.problem,
         LaunchedAs(timed.problem, timed.timings[0].config), each->from_32});
  }
  return learnt;
}

}  // namespace

Calibration Learn(const Measurements& measurements, Fitting fitting) {
  return GatherWithout(kNoFold, measurements,
                       FitWithout(kNoFold, measurements, fitting));
}

std::function<Calibration(int)> LearnByFold(const Measurements& measurements,
                                            Fitting fitting) {
  std::array<std::shared_future<ConstantSets>, kFoldCount> fits;
  for (int fold = 0; fold < kFoldCount; ++fold)
    fits[fold] = std::async(std::launch::async, FitWithout, fold,
                            std::cref(measurements), fitting);
  return [&measurements, fitting, fits](int fold) {
    Calibration learnt = GatherWithout(fold, measurements, fits[fold].get());
    if (fitting == Fitting::kFromScratch) return learnt;
    return Merged(BuiltIn(), std::move(learnt));
  };
}

}  // namespace tileplan::calibrated
