#include "server/gemm/calibrated/fit/learn.h"

#include <future>

#include "server/gemm/calibrated/calibration_json.h"
#include "server/gemm/calibrated/fit/fit.h"

namespace tileplan::calibrated {
namespace {

constexpr int kNoFold = -1;

Calibration LearnWithout(int fold, const Measurements& measurements,
                         Fitting fitting) {
  std::vector<const Case*> cases;
  Calibration learnt;
  for (const Case& each : measurements.cases) {
    if (each.Fold() == fold) continue;
    cases.push_back(&each);
    if (!each.is_winner) continue;
    const Mnk& tile = each.timed.timings[0].config.tile;
    learnt.winners.push_back({each.timed.board, each.timed.kernel,
                              each.timed.problem, tile.m, tile.n});
  }
  learnt.timed = TimedProblems(cases);
  if (fitting == Fitting::kRefit)
    learnt.constants = Refit(cases, BuiltIn().constants);
  if (fitting == Fitting::kFromScratch)
    learnt.constants = FitFromScratch(cases);
  return learnt;
}

}  // namespace

Calibration Learn(const Measurements& measurements, Fitting fitting) {
  return LearnWithout(kNoFold, measurements, fitting);
}

std::vector<Calibration> LearnByFold(const Measurements& measurements,
                                     Fitting fitting) {
  std::vector<std::future<Calibration>> jobs;
  jobs.reserve(kFoldCount);
  for (int fold = 0; fold < kFoldCount; ++fold) {
    jobs.push_back(std::async(std::launch::async, LearnWithout, fold,
                              std::cref(measurements), fitting));
  }
  std::vector<Calibration> by_fold;
  by_fold.reserve(kFoldCount);
  for (std::future<Calibration>& job : jobs) {
    by_fold.push_back(fitting == Fitting::kFromScratch
                          ? job.get()
                          : Merged(BuiltIn(), job.get()));
  }
  return by_fold;
}

}  // namespace tileplan::calibrated
