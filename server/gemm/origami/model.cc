#include "server/gemm/origami/model.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/gemm/by_format.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/explain.h"
#include "server/gemm/origami/grid.h"
#include "server/gemm/origami/kernel_selector.h"
#include "server/gemm/origami/schedule.h"

namespace tileplan::origami {
namespace {

class OrigamiSelector final : public Selector {
 public:
  OrigamiSelector(Model& model, const Selection& selection)
      : model_(model),
        machine_(MakeMachine(selection.device, selection.cu_limit)),
        candidates_(selection.candidates.value_or(CandidateSet::Pow2())),
        least_m_(selection.least_m) {}

  int64_t CandidateCount() const override {
    return std::ssize(candidates_.configs());
  }

  int64_t ScoringWork() const override {
    int64_t work = 0;
    for (const KernelConfig& config : candidates_.configs()) {
      work += GridWork(machine_, config);
    }
    return work;
  }

  absl::StatusOr<Ranking> Rank(const Problem& problem,
                               const RankOptions& options,
                               WorkBudget& budget) override {
    TILEPLAN_RETURN_IF_ERROR(budget.CheckWanted());
    TILEPLAN_RETURN_IF_ERROR(CheckKernelRuns(std::nullopt, problem));
    auto* known = sets_.Find(problem.format);
    if (known == nullptr) {
      // Cached or not, so that a refusal never depends on earlier requests.
      TILEPLAN_RETURN_IF_ERROR(
          budget.Spend(std::ssize(candidates_.configs()),
                       "preparing the candidates for a format"));
      TILEPLAN_ASSIGN_OR_RETURN(
          auto set, model_.Prepare(machine_, problem.format, candidates_));
      known = sets_.Add(problem.format, std::move(set));
    }
    set_ = known->get();
    const GemmShape shape = ScoredShape(problem);
    TILEPLAN_ASSIGN_OR_RETURN(const Scores ranked,
                              options.explain
                                  ? set_->RankAll(shape)
                                  : set_->RankBest(shape, options.top_k));
    const size_t chosen_count = std::min(std::ssize(ranked), options.top_k);
    Ranking ranking = {.instruction_type = set_->setting().instruction_type};
    ranking.choices.reserve(chosen_count);
    for (const Score& score : std::span(ranked).first(chosen_count)) {
      Choice choice = MakeChoice({shape, problem.format}, score);
      choice.score = Real(std::ssize(ranking.choices));
      if (options.with_schedules) {
        const absl::StatusOr<Schedule> schedule =
            ScheduleOf(problem, choice.config, options.schedule, budget);
        if (!schedule.ok()) {
          return Annotated(schedule.status(),
                           ranking.choices.empty()
                               ? ""
                               : absl::StrCat(", or lower top_k to ",
                                              ranking.choices.size()));
        }
        choice.schedule = *schedule;
      }
      if (options.explain) {
        choice.explanation =
            Explain(machine_, set_->tiles()[score.index], shape);
      }
      ranking.choices.push_back(std::move(choice));
    }
    if (options.explain) {
      ranking.rejections =
          ExplainRejections(*set_, shape, ranked, chosen_count);
    }
    return ranking;
  }

  void ExtendPick(const Problem& problem, const Choice& pick, int64_t last_m,
                  std::vector<double>& cycles) override {
    if (problem.shape.m < least_m_) return;
    set_->ExtendPick(problem.shape, pick.candidate_index, last_m, cycles);
  }

  // With no operand streamed, wgm is positive.
  absl::StatusOr<int64_t> GroupSize(const Problem& problem,
                                    const KernelConfig& config,
                                    WorkBudget& budget) override {
    TILEPLAN_ASSIGN_OR_RETURN(
        const Schedule schedule,
        ScheduleOf(problem, config, {.ignore_cache_hints = true}, budget));
    return schedule.mapping.wgm;
  }

 private:
  absl::StatusOr<Schedule> ScheduleOf(const Problem& problem,
                                      KernelConfig config,
                                      const ScheduleOptions& options,
                                      WorkBudget& budget) const {
    config.grid_strategy = options.grid_strategy.value_or(config.grid_strategy);
    if (options.ignore_cache_hints)
      config.a_cache_hint = config.b_cache_hint = 0;
    return PlanSchedule(machine_, problem, config,
                        {.tree_reduction = options.tree_reduction}, budget);
  }

  // A kernel can pad its rows, so fewer never take longer. Origami charges for
  // the empty part of a tile, and would make one token cost ten times sixteen.
  GemmShape ScoredShape(const Problem& problem) const {
    if (problem.shape.m >= least_m_) return problem.shape;
    Problem padded = problem;
    padded.shape.m = least_m_;
    if (!CheckProblem(padded).ok()) return problem.shape;
    const auto best_cycles = [&](const GemmShape& shape) {
      const absl::StatusOr<Scores> best = set_->RankBest(shape, 1);
      return best.ok() ? (*best)[0].cycles : HUGE_VAL;
    };
    const double padded_cycles = best_cycles(padded.shape);
    // A caller's own tiles may be short enough to need no padding.
    const bool has_short = std::ranges::any_of(
        candidates_.configs(),
        [&](const KernelConfig& config) { return config.tile.m < least_m_; });
    return padded_cycles < (has_short ? best_cycles(problem.shape) : HUGE_VAL)
               ? padded.shape
               : problem.shape;
  }

  Choice MakeChoice(const Problem& problem, const Score& score) const {
    Choice choice = {.candidate_index = score.index,
                     .config = set_->tiles()[score.index].config,
                     .predicted_cycles = score.cycles,
                     .predicted_us = score.cycles / Real(machine_.core_mhz)};
    const CacheHints hints =
        ResolveHints(problem.format, problem.shape, choice.config);
    choice.config.a_cache_hint = hints.a;
    choice.config.b_cache_hint = hints.b;

    return choice;
  }

  Model& model_;
  Machine machine_;
  CandidateSet candidates_;
  int64_t least_m_;
  ByFormat<std::shared_ptr<const PreparedSet>> sets_;
  const PreparedSet* set_ = nullptr;  // For the last problem's format.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Selector>> Model::NewSelector(
    const Selection& selection) {
  TILEPLAN_RETURN_IF_ERROR(CheckModelled(selection.device));
  if (selection.kernel) return NewKernelSelector(*this, selection);
  return std::make_unique<OrigamiSelector>(*this, selection);
}

absl::StatusOr<std::shared_ptr<const PreparedSet>> Model::Prepare(
    const Machine& machine, const GemmFormat& format,
    const CandidateSet& candidates) {
  Key key = {machine, format, candidates};
  if (auto cached = prepared_.Find(key)) return cached;
  TILEPLAN_ASSIGN_OR_RETURN(
      PreparedSet made,
      PreparedSet::Make(machine, format, candidates.configs()));
  auto set = std::make_shared<const PreparedSet>(std::move(made));
  constexpr int64_t kFixedBytes = 2048;
  constexpr int64_t kBytesPerCandidate =
      sizeof(KernelConfig) + sizeof(Tile) + sizeof(BoundTable::Group) / kLanes;
  prepared_.Insert(std::move(key), set,
                   kFixedBytes + kBytesPerCandidate * std::ssize(set->tiles()));
  return set;
}

}  // namespace tileplan::origami
