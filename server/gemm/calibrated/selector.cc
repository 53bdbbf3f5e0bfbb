#include "server/gemm/calibrated/selector.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "server/base/error.h"
#include "server/base/portable_math.h"
#include "server/gemm/by_format.h"
#include "server/gemm/calibrated/explain.h"
#include "server/gemm/kernels/triton/engine_default.h"
#include "server/gemm/kernels/triton/knobs.h"
#include "server/hardware/profiles.h"

namespace tileplan::calibrated {
namespace {

using kernels::Candidate;

// A smaller predicted gain over vLLM's default leads away from its tuner's
// choice as often as toward it.
constexpr double kDefaultMargin = 1.05;
// For experts on NVIDIA, more than the model ever claims. Timed on an H100, its
// own favourites were 13% slower than the best, and the default 2%.
constexpr double kNvidiaExpertMargin = 8;
// One of these costs about this much less than a unit of work.
constexpr int64_t kScoresPerWorkUnit = 8;

constexpr int64_t kStepsPerWorkUnit = 3;
// One candidate, by four sets of timings.
constexpr int64_t kStepsToCorrect = 18;

struct Scored {
  const Candidate* candidate;
  double predicted_us;
  double score;
  const Timing* timing = nullptr;
};

// How many times faster than the engine's default a config must be predicted.
double MarginOf(const kernels::Target& target, const NeighbourTable& table) {
  if (!target.is_nvidia) return kDefaultMargin;
  return target.kernel == Kernel::kTritonMoe && !table.has_timings()
             ? kNvidiaExpertMargin
             : 1;
}

// Whether a timing is of this candidate, whose unset knobs match anything.
bool IsTimingOf(const KernelConfig& timed, const KernelConfig& config) {
  const auto agrees = [](auto x, auto y) { return !x || !y || x == y; };
  return ConfigKey(timed) == ConfigKey(config) &&
         agrees(timed.group_size_m, config.group_size_m) &&
         agrees(timed.kpack, config.kpack) &&
         agrees(timed.waves_per_eu, config.waves_per_eu) &&
         agrees(timed.matrix_instr_nonkdim, config.matrix_instr_nonkdim);
}

KernelConfig WithKnobsOf(const KernelConfig& timed, KernelConfig config) {
  if (config.group_size_m == 0) config.group_size_m = timed.group_size_m;
  if (config.kpack == 0) config.kpack = timed.kpack;
  if (!config.waves_per_eu) config.waves_per_eu = timed.waves_per_eu;
  if (!config.matrix_instr_nonkdim)
    config.matrix_instr_nonkdim = timed.matrix_instr_nonkdim;
  return config;
}

// One problem's ranking, as it is worked out.
class Contest {
 public:
  Contest(const kernels::Target& target, const Prepared& prepared,
          const Problem& problem)
      : target_(target),
        prepared_(prepared),
        constants_(prepared.constants->second.values),
        problem_(problem),
        routing_(target.kernel, problem),
        gemms_(CountGemms(target, problem, routing_)),
        default_(kernels::EngineDefault(target, problem)) {}

  int64_t step_count = 0;  // Through the table of neighbours.

  int64_t RoutingWork() const { return routing_.Work(); }

  // With `only_pick`, it leaves out candidates that no correction could make
  // the best.
  void Score(const NeighbourTable& table, const Device* board, bool only_pick) {
    thread_local std::vector<double> scratch;
    prepared_.offered.PredictUs(gemms_, routing_, scratch);
    const std::span<const double> times_us = scratch;
    const NeighbourTable::Neighbours neighbours =
        table.Nearest(board, problem_, step_count);
    const std::span<const ConfigKey> failures = table.Failures(problem_);
    const double margin = MarginOf(target_, table);
    const double least_factor = only_pick
                                    ? NeighbourTable::LeastFactor(neighbours) /
                                          std::min(margin, kDefaultMargin)
                                    : 0;
    // Candidates of one tile come together, and often share a correction.
    double correction = 0;
    double factor = 1;
    const std::span<const Candidate> offered = prepared_.menu.offered;
    scored_.reserve(only_pick ? 24 : offered.size() + 1);
    double best_score = HUGE_VAL;
    const auto consider = [&](size_t i) {
      const Candidate& candidate = offered[i];
      const ConfigKey key(candidate.config);
      const bool is_default = default_ && ConfigKey(*default_) == key;
      if (candidate.only_as_default && !is_default) return;
      if (std::ranges::binary_search(failures, key)) {
        failed_.push_back({candidate.index, candidate.config,
                           "FAILED_WHEN_TIMED",
                           "failed on this weight when it was timed"});
        return;
      }
      step_count += kStepsToCorrect;
      if (const double own =
              NeighbourTable::Correction(neighbours, candidate.config);
          own != correction) {
        correction = own;
        factor = own == 0 ? 1 : PortableExp(own);
      }
      const double score = times_us[i] * factor / (is_default ? margin : 1);
      if (only_pick && score > best_score) return;
      best_score = std::min(best_score, score);
      scored_.push_back({&candidate, times_us[i], score});
    };
    if (offered.empty()) return;
    size_t first =
        only_pick ? std::ranges::min_element(times_us.first(offered.size())) -
                        times_us.begin()
                  : 0;
    // `least_factor` leaves no room for so wide a margin.
    if (margin > kDefaultMargin) {
      const auto found = std::ranges::find(
          offered, ConfigKey(*default_),
          [](const Candidate& each) { return ConfigKey(each.config); });
      if (found != offered.end()) first = found - offered.begin();
    }
    consider(first);
    for (size_t i = 0; i < offered.size(); ++i) {
      if (times_us[i] * least_factor <= best_score && i != first) consider(i);
    }
  }

  // Timed candidates score as measured. The others are put on that scale, and
  // never ahead of the fastest.
  void UseTimings(const NeighbourTable::Entry& exact, bool may_add) {
    const std::vector<Timing>& timings = exact.timed->timings;
    const auto fastest =
        std::ranges::find_if(timings, [&](const Timing& timing) {
          return !kernels::CheckLaunch(target_, problem_.format, timing.config);
        });
    if (fastest == timings.end()) return;
    if (may_add && std::ranges::none_of(scored_, [&](const Scored& each) {
          return IsTimingOf(fastest->config, each.candidate->config);
        })) {
      Add(fastest->config);
    }
    const double scale = PortableExp(exact.median_error);
    const double floor_us = std::nextafter(fastest->time_us, HUGE_VAL);
    for (Scored& each : scored_) {
      const auto timing = std::ranges::find_if(timings, [&](const Timing& one) {
        return IsTimingOf(one.config, each.candidate->config);
      });
      each.timing = timing == timings.end() ? nullptr : &*timing;
      each.score = each.timing ? each.timing->time_us
                               : std::max(each.score * scale, floor_us);
    }
  }

  absl::StatusOr<Ranking> Finish(const RankOptions& options) {
    if (scored_.empty()) return kernels::Menu::NothingLeft(Refused());
    const auto chosen_end =
        scored_.begin() + std::min(options.top_k, std::ssize(scored_));
    std::ranges::partial_sort(scored_,
                              options.explain ? scored_.end() : chosen_end, {},
                              [](const Scored& each) {
                                return std::tuple(each.score, each.predicted_us,
                                                  each.candidate->index);
                              });
    Ranking ranking = {.instruction_type =
                           InstructionType(problem_.format, target_.arch)};
    for (const Scored& each : std::span(scored_.begin(), chosen_end))
      ranking.choices.push_back(MakeChoice(each, options.explain));
    if (!options.explain) return ranking;
    for (const Scored& each : std::span(chosen_end, scored_.end()))
      ranking.rejections.push_back(Loss(each));
    for (Rejection& refused : Refused())
      ranking.rejections.push_back(std::move(refused));
    ranking.engine_default = default_;
    return ranking;
  }

 private:
  // A config from outside the kernel's space.
  void Add(KernelConfig config) {
    config.grid_strategy = GridStrategy::kDataParallel;
    added_ = {.index = INT32_MAX, .config = config};
    scored_.push_back(
        {&added_, PredictUs(target_, problem_, config, constants_)});
  }

  Choice MakeChoice(const Scored& scored, bool explain) {
    KernelConfig config = scored.candidate->config;
    // With a group of 1, the default's tile was up to 5% slower on an H100.
    if (target_.is_nvidia && target_.kernel == Kernel::kTritonMoe &&
        !scored.timing && config.group_size_m == 0 &&
        ConfigKey(config) == ConfigKey(*default_))
      config.group_size_m = default_->group_size_m;
    Choice choice = {
        .candidate_index = scored.candidate->index,
        .config = kernels::Completed(
            target_, problem_,
            scored.timing ? WithKnobsOf(scored.timing->config, config)
                          : config),
        .predicted_cycles = scored.predicted_us * Real(target_.core_mhz),
        .predicted_us = scored.predicted_us,
        .score = scored.score};
    if (scored.timing) choice.measured_us = scored.timing->time_us;
    if (explain) {
      choice.explanation =
          Explain(gemms_, CountTile(target_, problem_.format, config),
                  routing_.RowBlocks(config.tile.m), constants_);
      choice.explanation->terms.push_back(
          {"score_over_time", scored.score / scored.predicted_us});
    }
    return choice;
  }

  Rejection Loss(const Scored& loser) const {
    const Scored& pick = scored_.front();
    Rejection loss = {loser.candidate->index, loser.candidate->config, "SLOWER",
                      "", loser.predicted_us * Real(target_.core_mhz)};
    const double gap_percent =
        100 * (loser.predicted_us / pick.predicted_us - 1);
    if (loser.timing && pick.timing) {
      loss.message = absl::StrFormat("measured %.1f%% slower than the pick",
                                     100 * (loser.score / pick.score - 1));
    } else if (gap_percent > 0) {
      loss.message =
          absl::StrFormat("%.1f%% slower than the pick", gap_percent);
    } else if (loser.score == pick.score) {
      loss.reason = "LOST_TIE";
      loss.message = "ties with the pick, which comes earlier";
    } else {
      loss.reason = "WEAKER_EVIDENCE";
      loss.message = absl::StrFormat(
          "%.1f%% faster by the formula, but the pick was timed, won nearby or "
          "is the engine's default",
          std::abs(gap_percent));
    }
    return loss;
  }

  std::vector<Rejection> Refused() const {
    std::vector<Rejection> refused = failed_;
    for (const Rejection& each : prepared_.menu.refused) {
      if (ConfigKey(each.config) != ConfigKey(added_.config))
        refused.push_back(each);
    }
    return refused;
  }

  const kernels::Target& target_;
  const Prepared& prepared_;
  const Constants& constants_;
  const Problem& problem_;
  kernels::Routing routing_;
  const Gemms gemms_;
  const std::optional<KernelConfig> default_;
  std::vector<Scored> scored_;
  std::vector<Rejection> failed_;
  Candidate added_;
};

class CalibratedSelector final : public Selector {
 public:
  CalibratedSelector(Model& model, const Selection& selection)
      : model_(model),
        target_(selection),
        board_{BoardOf(selection.device), selection.device.figures.cu_count},
        candidates_(selection.candidates),
        menu_size_(kernels::MaxMenuSize(selection)) {}

  int64_t CandidateCount() const override {
    return menu_size_ + (candidates_ ? 0 : 1);
  }

  int64_t ScoringWork() const override {
    constexpr int64_t kNeighbourSearchWork = 16;
    return kNeighbourSearchWork +
           menu_size_ * (target_.kernel == Kernel::kTritonMoe ? 2 : 1) /
               kScoresPerWorkUnit;
  }

  absl::StatusOr<Ranking> Rank(const Problem& problem,
                               const RankOptions& options,
                               WorkBudget& budget) override {
    TILEPLAN_RETURN_IF_ERROR(CheckKernelRuns(target_.kernel, problem));
    const Ready* ready = ready_.Find(problem.format);
    if (ready == nullptr) {
      // Cached or not, so that a refusal never depends on earlier requests.
      TILEPLAN_RETURN_IF_ERROR(
          budget.Spend(menu_size_, "preparing the candidates for a format"));
      ready = ready_.Add(
          problem.format,
          {model_.Prepare(target_, problem.format, candidates_),
           &model_.TableFor(board_, target_.kernel, problem.format)});
    }
    const auto& [prepared, table] = *ready;
    Contest contest(target_, *prepared, problem);
    TILEPLAN_RETURN_IF_ERROR(
        budget.Spend(contest.RoutingWork(), "routing the tokens"));
    const NeighbourTable::Entry* exact =
        target_.cu_count == board_.cu_count
            ? table->Exact(problem, contest.step_count)
            : nullptr;
    contest.Score(*table, board_.profile,
                  options.top_k == 1 && !options.explain && exact == nullptr);
    // ScoringWork covers the built-in winners. A user's timings have no bound.
    if (table->has_timings()) {
      TILEPLAN_RETURN_IF_ERROR(budget.Spend(
          contest.step_count / kStepsPerWorkUnit, "searching the calibration"));
    }
    if (exact != nullptr) {
      TILEPLAN_RETURN_IF_ERROR(
          budget.Spend(menu_size_ * std::ssize(exact->errors) / 64,
                       "looking the timings up"));
      contest.UseTimings(*exact, /*may_add=*/!candidates_);
    }
    absl::StatusOr<Ranking> ranking = contest.Finish(options);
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
