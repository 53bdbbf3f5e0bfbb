#include "server/gemm/models/beside_default.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/str_format.h"
#include "server/base/error.h"
#include "server/gemm/kernels/menu/menu.h"
#include "server/gemm/kernels/triton/engine_default.h"

namespace tileplan {
namespace {

void Restate(Rejection& loser, const Choice& pick) {
  if (!loser.predicted_cycles) return;
  const double gap_percent =
      100 * (*loser.predicted_cycles / pick.predicted_cycles - 1);
  loser.reason = gap_percent > 0 ? "SLOWER" : "WEAKER_EVIDENCE";
  loser.message = absl::StrFormat(
      "%.1f%% %s", std::abs(gap_percent),
      gap_percent > 0
          ? "slower than the pick"
          : "faster by the formula, but the pick is the engine's default");
}

void PutFirst(Choice pick, const RankOptions& options, Ranking& ranking) {
  std::vector<Choice>& choices = ranking.choices;
  ranking.has_weighed_scores = true;
  // So far ahead that a table keeps it for every M.
  pick.score = std::min(pick.predicted_cycles, choices[0].predicted_cycles) / 2;
  const auto is_pick = [&](const auto& each) {
    return each.candidate_index == pick.candidate_index;
  };
  std::erase_if(choices, is_pick);
  std::erase_if(ranking.rejections, is_pick);
  for (Choice& choice : choices) choice.score = choice.predicted_cycles;
  choices.insert(choices.begin(), std::move(pick));
  if (std::ssize(choices) > options.top_k) {
    const Choice& last = choices.back();
    if (options.explain)
      ranking.rejections.insert(
          ranking.rejections.begin(),
          {last.candidate_index, last.config, "", "", last.predicted_cycles});
    choices.pop_back();
  }
  for (Rejection& loser : ranking.rejections) Restate(loser, choices[0]);
}

class BesideDefault final : public Selector {
 public:
  BesideDefault(CostModel& model, const Selection& selection,
                std::unique_ptr<Selector> all)
      : model_(model),
        selection_(selection),
        target_(selection),
        all_(std::move(all)) {}

  int64_t CandidateCount() const override { return all_->CandidateCount(); }

  int64_t ScoringWork() const override {
    constexpr int64_t kDefaultsWork = 8;
    return all_->ScoringWork() + kDefaultsWork;
  }

  absl::StatusOr<Ranking> Rank(const Problem& problem,
                               const RankOptions& options,
                               WorkBudget& budget) override {
    TILEPLAN_ASSIGN_OR_RETURN(Ranking ranking,
                              all_->Rank(problem, options, budget));
    const std::optional<KernelConfig> anchor =
        kernels::EngineDefault(target_, problem);
    if (!anchor) return ranking;
    if (selection_.model != ModelName::kOrigami) {
      TILEPLAN_RETURN_IF_ERROR(
          Prefer(*anchor, problem, options, budget, ranking));
    }
    const KernelConfig config =
        *kernels::EngineDefault(target_, problem, selection_.baseline);
    if (options.explain) ranking.engine_default = config;
    TILEPLAN_ASSIGN_OR_RETURN(
        const std::optional<Choice> baseline,
        Alone(config, problem, {.with_schedules = false}, budget));
    if (!baseline) return ranking;
    for (Choice& choice : ranking.choices) {
      choice.is_engine_default = ConfigKey(choice.config) == ConfigKey(config);
      choice.predicted_speedup =
          choice.is_engine_default
              ? 1
              : baseline->predicted_cycles / choice.predicted_cycles;
    }
    return ranking;
  }

  absl::StatusOr<int64_t> GroupSize(const Problem& problem,
                                    const KernelConfig& config,
                                    WorkBudget& budget) override {
    return all_->GroupSize(problem, config, budget);
  }

 private:
  absl::Status Prefer(const KernelConfig& anchor, const Problem& problem,
                      const RankOptions& options, WorkBudget& budget,
                      Ranking& ranking) {
    if (format_ != problem.format) {
      TILEPLAN_RETURN_IF_ERROR(budget.Spend(
          CandidateCount(), "checking the candidates for a format"));
      offered_.clear();
      for (const kernels::Candidate& each :
           kernels::Menu(target_, problem.format, selection_.candidates)
               .offered)
        offered_.emplace(each.config, each);
      format_ = problem.format;
    }
    const auto found = offered_.find(ConfigKey(anchor));
    if (found == offered_.end()) return absl::OkStatus();
    KernelConfig config = found->second.config;
    if (config.group_size_m == 0) config.group_size_m = anchor.group_size_m;
    TILEPLAN_ASSIGN_OR_RETURN(std::optional<Choice> pick,
                              Alone(config, problem, options, budget));
    if (!pick) return absl::OkStatus();
    pick->candidate_index = found->second.index;
    PutFirst(*std::move(pick), options, ranking);
    return absl::OkStatus();
  }

  // Nothing if it cannot launch, or Origami will not score it.
  absl::StatusOr<std::optional<Choice>> Alone(const KernelConfig& config,
                                              const Problem& problem,
                                              const RankOptions& options,
                                              WorkBudget& budget) {
    std::unique_ptr<Selector>& selector = alone_[config];
    if (selector == nullptr) {
      Selection narrowed = selection_;
      narrowed.candidates.emplace(std::vector{config});
      TILEPLAN_ASSIGN_OR_RETURN(selector, model_.NewSelector(narrowed));
    }
    absl::StatusOr<Ranking> ranking = selector->Rank(problem, options, budget);
    if (absl::IsInvalidArgument(ranking.status()))
      return std::optional<Choice>();
    TILEPLAN_RETURN_IF_ERROR(ranking.status());
    return std::optional(std::move(ranking->choices[0]));
  }

  CostModel& model_;
  const Selection selection_;
  const kernels::Target target_;
  const std::unique_ptr<Selector> all_;
  std::unordered_map<KernelConfig, std::unique_ptr<Selector>,
                     absl::Hash<KernelConfig>>
      alone_;
  // For the last problem's format.
  std::optional<GemmFormat> format_;
  std::map<ConfigKey, kernels::Candidate> offered_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Selector>> NewSelectorBesideDefault(
    CostModel& origami, const Selection& selection) {
  TILEPLAN_ASSIGN_OR_RETURN(std::unique_ptr<Selector> all,
                            origami.NewSelector(selection));
  return std::make_unique<BesideDefault>(origami, selection, std::move(all));
}

}  // namespace tileplan
