#include "server/gemm/origami/kernel_selector.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/gemm/kernels/menu/menu.h"
#include "server/gemm/kernels/routing.h"
#include "server/gemm/kernels/triton/engine_default.h"
#include "server/gemm/kernels/triton/knobs.h"

namespace tileplan::origami {
namespace {

// Origami knows nothing of experts, so they become a batch: one product for
// each expert that is reached, with the mean number of rows.
Problem AsBatch(const Problem& problem, const kernels::Routing& routing,
                const tileplan::Launch& launch) {
  const auto count = [](double mean) {
    return std::max<int64_t>(1, std::llround(mean));
  };
  return {.shape = {count(routing.rows() / routing.weights()), launch.n,
                    launch.k, count(routing.weights())},
          .format = problem.format};
}

// Keeps the first `top_k` of `first`'s choices by their time on both GEMMs.
Ranking Summed(Ranking first, const Ranking& second,
               const RankOptions& options) {
  std::map<int32_t, const Choice*> others;
  for (const Choice& choice : second.choices)
    others[choice.candidate_index] = &choice;
  for (const Rejection& rejection : second.rejections) {
    const auto is_same = [&](const Choice& choice) {
      return choice.candidate_index == rejection.candidate_index;
    };
    if (std::ranges::any_of(first.choices, is_same))
      first.rejections.push_back(rejection);
  }
  std::erase_if(first.choices, [&](const Choice& choice) {
    return !others.contains(choice.candidate_index);
  });
  for (Choice& choice : first.choices) {
    const Choice& other = *others[choice.candidate_index];
    choice.predicted_us += other.predicted_us;
    choice.score = choice.predicted_cycles += other.predicted_cycles;
    for (size_t i = 0;
         options.explain && i < other.explanation->breakdown.size(); ++i) {
      choice.explanation->breakdown[i].value +=
          other.explanation->breakdown[i].value;
    }
  }
  std::ranges::stable_sort(first.choices, {}, &Choice::score);
  std::vector<Rejection> slower;
  for (int64_t i = options.top_k;
       options.explain && i < std::ssize(first.choices); ++i) {
    const Choice& loser = first.choices[i];
    slower.push_back(
        {loser.candidate_index, loser.config, "SLOWER",
         absl::StrFormat("%.1f%% slower than the pick",
                         100 * (loser.score / first.choices[0].score - 1)),
         loser.predicted_cycles});
  }
  first.rejections.insert(first.rejections.begin(), slower.begin(),
                          slower.end());
  first.choices.resize(std::min(options.top_k, std::ssize(first.choices)));
  return first;
}

class KernelSelector final : public Selector {
 public:
  KernelSelector(CostModel& model, const Selection& selection)
      : model_(model), selection_(selection), target_(selection) {}

  int64_t CandidateCount() const override {
    return kernels::MaxMenuSize(selection_);
  }

  int64_t ScoringWork() const override { return CandidateCount(); }

  absl::StatusOr<Ranking> Rank(const Problem& problem,
                               const RankOptions& options,
                               WorkBudget& budget) override {
    TILEPLAN_RETURN_IF_ERROR(CheckKernelRuns(target_.kernel, problem));
    if (format_ != problem.format)
      TILEPLAN_RETURN_IF_ERROR(Prepare(problem.format, budget));
    TILEPLAN_RETURN_IF_ERROR(
        budget.Spend(unpaid_work_, "scoring the candidates"));
    TILEPLAN_ASSIGN_OR_RETURN(Ranking ranking,
                              problem.experts.count == 0
                                  ? launchable_->Rank(problem, options, budget)
                                  : RankExperts(problem, options, budget));
    for (Choice& choice : ranking.choices) {
      choice.candidate_index = menu_->offered[choice.candidate_index].index;
      choice.config = kernels::Completed(target_, problem, choice.config);
    }
    if (!options.explain) return ranking;
    for (Rejection& rejection : ranking.rejections) {
      rejection.candidate_index =
          menu_->offered[rejection.candidate_index].index;
    }
    ranking.rejections.insert(ranking.rejections.end(), menu_->refused.begin(),
                              menu_->refused.end());
    ranking.engine_default = kernels::EngineDefault(target_, problem);
    return ranking;
  }

  absl::StatusOr<int64_t> GroupSize(const Problem&, const KernelConfig& config,
                                    WorkBudget&) override {
    return std::max(config.group_size_m, 1);
  }

 private:
  absl::Status Prepare(const GemmFormat& format, WorkBudget& budget) {
    format_.reset();
    TILEPLAN_RETURN_IF_ERROR(
        budget.Spend(CandidateCount(), "checking the candidates for a format"));
    menu_.emplace(target_, format, selection_.candidates);
    // Origami sees no warps, which are all that sets most of those apart.
    std::erase_if(menu_->offered,
                  std::mem_fn(&kernels::Candidate::only_as_default));
    if (menu_->offered.empty())
      return kernels::Menu::NothingLeft(menu_->refused);
    std::vector<KernelConfig> configs;
    for (const kernels::Candidate& candidate : menu_->offered)
      configs.push_back(candidate.config);
    TILEPLAN_ASSIGN_OR_RETURN(
        launchable_,
        model_.NewSelector({.device = selection_.device,
                            .cu_limit = selection_.cu_limit,
                            .candidates = CandidateSet(std::move(configs)),
                            .least_m = selection_.least_m}));
    const int64_t launches = target_.kernel == Kernel::kTritonMoe ? 2 : 1;
    unpaid_work_ = std::max<int64_t>(
        0, launches * launchable_->ScoringWork() - ScoringWork());
    format_ = format;
    return absl::OkStatus();
  }

  absl::StatusOr<Ranking> RankExperts(const Problem& problem,
                                      const RankOptions& options,
                                      WorkBudget& budget) {
    const kernels::Routing routing(target_.kernel, problem);
    const auto launches = LaunchesOf(target_.kernel, problem);
    const RankOptions each = {
        .top_k = launches.size() == 1 ? options.top_k : CandidateCount(),
        .explain = options.explain,
        .with_schedules = false};
    std::optional<Ranking> total;
    for (const tileplan::Launch& launch : launches) {
      TILEPLAN_ASSIGN_OR_RETURN(
          Ranking ranking,
          launchable_->Rank(AsBatch(problem, routing, launch), each, budget));
      total = total ? Summed(*std::move(total), ranking, options)
                    : std::move(ranking);
    }
    if (!total->choices.empty()) return *std::move(total);
    return FieldError(Reason::kNoEligibleCandidate, "",
                      "has no candidate that Origami will score on both GEMMs; "
                      "use the calibrated model");
  }

  CostModel& model_;
  Selection selection_;
  kernels::Target target_;
  // For the last problem's format.
  std::optional<GemmFormat> format_;
  std::optional<kernels::Menu> menu_;
  std::unique_ptr<Selector> launchable_;
  int64_t unpaid_work_ = 0;  // For a problem, beyond ScoringWork.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Selector>> NewKernelSelector(
    CostModel& model, const Selection& selection) {
  TILEPLAN_RETURN_IF_ERROR(kernels::CheckHasCandidates(selection));
  return std::make_unique<KernelSelector>(model, selection);
}

}  // namespace tileplan::origami
