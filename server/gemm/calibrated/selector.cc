#include "server/gemm/calibrated/selector.h"

#include <algorithm>
#include <optional>

#include "server/base/error.h"
#include "server/base/vectors.h"
#include "server/gemm/by_format.h"
#include "server/gemm/calibrated/contest.h"
#include "server/hardware/profiles.h"

namespace tileplan::calibrated {
namespace {

// One of these costs about this much less than a unit of work.
constexpr int64_t kScoresPerWorkUnit = 8;

constexpr int64_t kStepsPerWorkUnit = 3;
// One candidate, by four sets of timings.
constexpr int64_t kStepsToCorrect = 18;

class CalibratedSelector final : public Selector {
 public:
  CalibratedSelector(Model& model, const Selection& selection)
      : model_(model),
        target_(selection),
        board_{BoardOf(selection.device), selection.device.figures.cu_count},
        baseline_(selection.baseline),
        candidates_(selection.candidates),
        menu_size_(kernels::MaxMenuSize(selection)) {}

  int64_t CandidateCount() const override {
    return menu_size_ + (candidates_ ? 0 : 1);
  }

  int64_t ScoringWork() const override {
    constexpr int64_t kVoteWork = 16;
    return kVoteWork + menu_size_ *
                           (target_.kernel == Kernel::kTritonMoe ? 2 : 1) /
                           kScoresPerWorkUnit;
  }

  absl::StatusOr<Ranking> Rank(const Problem& problem,
                               const RankOptions& options,
                               WorkBudget& budget) override {
    TILEPLAN_RETURN_IF_ERROR(CheckKernelRuns(target_.kernel, problem));
    const Ready* ready = ready_.Find(problem.format);
    if (ready == nullptr) {
      // Cached or not, so that a refusal never depends on earlier requests.
      TILEPLAN_RETURN_IF_ERROR(budget.Spend(
          2 * menu_size_, "preparing the candidates for a format"));
      ready = ready_.Add(
          problem.format,
          {model_.Prepare(target_, problem.format, candidates_),
           &model_.TableFor(board_, target_.kernel, problem.format)});
    }
    const auto& [prepared, table] = *ready;
    int64_t step_count = 0;  // Through the user's timings.
    const NeighbourTable::Entry* exact = target_.cu_count == board_.cu_count
                                             ? table->Exact(problem, step_count)
                                             : nullptr;
    const NeighbourTable::Neighbours neighbours =
        table->Nearest(board_.profile, problem, step_count);
    Contest contest(target_, *prepared, problem, table->Failures(problem),
                    options.top_k == 1 && !options.explain && exact == nullptr);
    TILEPLAN_RETURN_IF_ERROR(
        budget.Spend(contest.RoutingWork(), "routing the tokens"));
    const bool is_timed = table->Cover(problem, neighbours);
    if (prepared->tally && !is_timed) {
      Vectorized([&] { contest.ScoreByVote(*board_.profile); });
    } else if (prepared->keeps_default && !is_timed) {
      contest.ScoreForDefault();
    } else {
      step_count += kStepsToCorrect * contest.ScoreByFormula(neighbours);
    }
    if (table->has_timings()) {
      TILEPLAN_RETURN_IF_ERROR(budget.Spend(step_count / kStepsPerWorkUnit,
                                            "searching the calibration"));
    }
    if (exact != nullptr) {
      TILEPLAN_RETURN_IF_ERROR(
          budget.Spend(menu_size_ * std::ssize(exact->errors) / 64,
                       "looking the timings up"));
      contest.UseTimings(*exact, /*may_add=*/!candidates_);
    }
    absl::StatusOr<Ranking> ranking = contest.Finish(options, baseline_);
    if (ranking.ok()) {
      const auto& [name, set] = *prepared->constants;
      ranking->basis = {
          ModelName::kCalibrated, name,
          table->has_timings() ? Evidence::kUserTimings : set.evidence};
    }
    return ranking;
  }

  absl::StatusOr<int64_t> GroupSize(const Problem&, const KernelConfig& config,
                                    WorkBudget&) override {
    return std::max(config.group_size_m, 1);
  }

 private:
  struct Ready {
    std::shared_ptr<const Prepared> prepared;
    const NeighbourTable* table;
  };

  Model& model_;
  kernels::Target target_;
  Board board_;
  Baseline baseline_;
  std::optional<CandidateSet> candidates_;
  int64_t menu_size_;
  ByFormat<Ready> ready_;
};

}  // namespace

std::unique_ptr<Selector> NewCalibratedSelector(Model& model,
                                                const Selection& selection) {
  return std::make_unique<CalibratedSelector>(model, selection);
}

}  // namespace tileplan::calibrated
