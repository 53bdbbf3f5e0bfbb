#include "server/gemm/calibrated/contest.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/portable_math.h"
#include "server/gemm/calibrated/explain.h"
#include "server/gemm/calibrated/time.h"
#include "server/gemm/kernels/triton/engine_default.h"
#include "server/gemm/kernels/triton/knobs.h"
#include "server/gemm/kernels/triton/launch_limits.h"

namespace tileplan::calibrated {
namespace {

// On AMD, a smaller gain by the formula alone leads away from a tuner's choice
// as often as toward it.
constexpr double kFormulaMargin = 1.05;

// Chosen with the constants of vote.cc, as was the cube root of the support.
constexpr double kVoteMargin = 1.10;

double Cubed(double x) { return x * x * x; }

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

}  // namespace

Contest::Contest(const kernels::Target& target, const Prepared& prepared,
                 const Problem& problem, std::span<const ConfigKey> failures,
                 bool only_pick)
    : target_(target),
      prepared_(prepared),
      constants_(prepared.constants->second.values),
      problem_(problem),
      failures_(failures),
      only_pick_(only_pick),
      routing_(target.kernel, problem),
      gemms_(CountGemms(target, problem, routing_)),
      default_(kernels::EngineDefault(target, problem)) {
  thread_local std::vector<double> scratch;
  scratch.resize(std::max(scratch.size(), prepared.offered.padded_size()));
  times_us_ = std::span(scratch).first(prepared.offered.padded_size());
  scored_.reserve(only_pick ? 16 : prepared.menu.offered.size() + 1);
}

void Contest::Predict(const Family& places) {
  prepared_.offered.PredictUs(gemms_, routing_, places.first, places.end,
                              times_us_);
}

std::span<const double> Contest::PredictAllUs() {
  Predict({0, prepared_.menu.offered.size()});
  return times_us_.first(prepared_.menu.offered.size());
}

std::span<const double> Contest::BoundFamiliesUs() {
  const TileBatch& bounds = prepared_.family_bounds;
  thread_local std::vector<double> scratch;
  scratch.resize(std::max(scratch.size(), bounds.padded_size()));
  bounds.PredictUs(gemms_, routing_, 0, prepared_.families.size(), scratch);
  return std::span(scratch).first(prepared_.families.size());
}

std::optional<size_t> Contest::DefaultPlace() const {
  for (const size_t place : prepared_.default_places) {
    const KernelConfig& config = prepared_.menu.offered[place].config;
    if (IsDefault(config) &&
        !std::ranges::binary_search(failures_, ConfigKey(config)))
      return place;
  }
  return std::nullopt;
}

bool Contest::Admit(const kernels::Candidate& candidate) {
  if (candidate.only_as_default && !IsDefault(candidate.config)) return false;
  if (!std::ranges::binary_search(failures_, ConfigKey(candidate.config)))
    return true;
  failed_.push_back({candidate.index, candidate.config, "FAILED_WHEN_TIMED",
                     "failed on this weight when it was timed"});
  return false;
}

int64_t Contest::ScoreByFormula(const NeighbourTable::Neighbours& neighbours) {
  const std::span<const double> times_us = PredictAllUs();
  if (times_us.empty()) return 0;
  const double margin = target_.is_nvidia ? 1 : kFormulaMargin;
  const double least_factor =
      only_pick_ ? NeighbourTable::LeastFactor(neighbours) / margin : 0;
  int64_t corrected_count = 0;
  double best_score = HUGE_VAL;
  const auto consider = [&](size_t i) {
    const kernels::Candidate& candidate = prepared_.menu.offered[i];
    if (!Admit(candidate)) return;
    ++corrected_count;
    const double correction =
        NeighbourTable::Correction(neighbours, candidate.config);
    const double score = times_us[i] *
                         (correction == 0 ? 1 : PortableExp(correction)) /
                         (IsDefault(candidate.config) ? margin : 1);
    if (only_pick_ && score > best_score) return;
    best_score = std::min(best_score, score);
    scored_.push_back({&candidate, times_us[i], score});
  };
  const size_t first =
      only_pick_ ? std::ranges::min_element(times_us) - times_us.begin() : 0;
  consider(first);
  for (size_t i = 0; i < times_us.size(); ++i) {
    if (times_us[i] * least_factor <= best_score && i != first) consider(i);
  }
  return corrected_count;
}

void Contest::ScoreByVote(const Device& board) {
  constexpr double kTied = 1 + 1e-9;
  const Tally& tally = *prepared_.tally;
  thread_local std::vector<float> scratch;
  tally.Weigh(board, problem_, ConfigKey(*default_), scratch);
  const std::span<const float> weights = scratch;
  const std::optional<size_t> place = DefaultPlace();
  if (place) Predict({*place, *place + 1});
  const double default_us = place ? times_us_[*place] : HUGE_VAL;
  const double default_support = place ? tally.Support(*place, weights) : 1;
  // Scores are cubed until the few that matter are known.
  const double default_cube = Cubed(default_us / kVoteMargin) / default_support;
  double best_cube = default_cube;
  const auto score = [&](size_t i) {
    const kernels::Candidate& candidate = prepared_.menu.offered[i];
    if (!Admit(candidate)) return;
    const double time_us = times_us_[i];
    const double support =
        i == place ? default_support : tally.Support(i, weights);
    double cube =
        IsDefault(candidate.config) ? default_cube : Cubed(time_us) / support;
    // No support puts a config ahead of a default that is predicted faster.
    if (time_us > default_us)
      cube = std::max(cube, default_cube * Cubed(time_us / default_us) * kTied);
    if (only_pick_ && cube > best_cube * kTied) return;
    best_cube = std::min(best_cube, cube);
    scored_.push_back({&candidate, time_us, cube, support});
  };
  if (only_pick_) {
    if (place) score(*place);
    const auto may_win = [&](double time_us, double support) {
      return Cubed(time_us) <= best_cube * support * kTied * kTied;
    };
    const std::span<const double> least_us = BoundFamiliesUs();
    for (size_t f = 0; f < least_us.size(); ++f) {
      if (least_us[f] > default_us * kTied) continue;
      const double most_support = tally.MostSupport(f, weights);
      if (!may_win(least_us[f], most_support)) continue;
      const Family& family = prepared_.families[f];
      Predict(family);
      for (size_t i = family.first; i < family.end; ++i) {
        if (times_us_[i] <= default_us && i != place &&
            may_win(times_us_[i], most_support))
          score(i);
      }
    }
  } else {
    const size_t count = PredictAllUs().size();
    for (size_t i = 0; i < count; ++i) score(i);
  }
  if (only_pick_)
    std::erase_if(scored_, [&](const Scored& each) {
      return each.score > best_cube * kTied;
    });
  for (Scored& each : scored_)
    each.score = PortableExp(PortableLog(each.score) / 3);
}

void Contest::ScoreForDefault() {
  ScoreByFormula({});
  const std::optional<size_t> place = DefaultPlace();
  if (!place) return;
  // So far ahead that a table keeps it for every M.
  const double score =
      std::ranges::min(times_us_.first(prepared_.menu.offered.size())) / 2;
  bool has_it = false;
  for (Scored& each : scored_) {
    if (!IsDefault(each.candidate->config)) continue;
    each.score = score;
    has_it = true;
  }
  if (!has_it)
    scored_.push_back(
        {&prepared_.menu.offered[*place], times_us_[*place], score});
}

void Contest::UseTimings(const NeighbourTable::Entry& exact, bool may_add) {
  const std::vector<Timing>& timings = exact.timed->timings;
  const auto fastest = std::ranges::find_if(timings, [&](const Timing& timing) {
    return !kernels::CheckLaunch(target_, problem_.format, timing.config);
  });
  if (fastest == timings.end()) return;
  timings_ = timings;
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

absl::StatusOr<Ranking> Contest::Finish(const RankOptions& options,
                                        Baseline baseline) {
  if (scored_.empty()) return kernels::Menu::NothingLeft(Refused());
  const auto chosen_end =
      scored_.begin() + std::min(options.top_k, std::ssize(scored_));
  std::ranges::partial_sort(
      scored_, options.explain ? scored_.end() : chosen_end, {},
      [](const Scored& each) {
        return std::tuple(each.score, each.predicted_us, each.candidate->index);
      });
  Ranking ranking = {
      .instruction_type = InstructionType(problem_.format, target_.arch),
      .has_weighed_scores = true};
  for (const Scored& each : std::span(scored_.begin(), chosen_end))
    ranking.choices.push_back(MakeChoice(each, options.explain));
  StateGains(baseline, ranking.choices);
  if (!options.explain) return ranking;
  for (const Scored& each : std::span(chosen_end, scored_.end()))
    ranking.rejections.push_back(Loss(each));
  for (Rejection& refused : Refused())
    ranking.rejections.push_back(std::move(refused));
  ranking.engine_default = kernels::EngineDefault(target_, problem_, baseline);
  return ranking;
}

void Contest::Add(KernelConfig config) {
  config.grid_strategy = GridStrategy::kDataParallel;
  added_ = {.index = INT32_MAX, .config = config};
  scored_.push_back(
      {&added_, PredictUs(target_, problem_, config, constants_)});
}

Choice Contest::MakeChoice(const Scored& scored, bool explain) {
  KernelConfig config = scored.candidate->config;
  if (scored.timing) config = WithKnobsOf(scored.timing->config, config);
  if (config.group_size_m == 0 && IsDefault(config))
    config.group_size_m = default_->group_size_m;
  // There 77% of tuned winners have groups, against 15% on AMD.
  if (config.group_size_m == 0 && target_.is_nvidia &&
      target_.kernel == Kernel::kTritonMoe)
    config.group_size_m =
        routing_.rows() > Real(config.tile.m * problem_.experts.Local()) ? 16
                                                                         : 1;
  Choice choice = {
      .candidate_index = scored.candidate->index,
      .config = kernels::Completed(target_, problem_, config),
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
    if (scored.support > 0)
      choice.explanation->terms.push_back({"support", scored.support});
  }
  return choice;
}

// Support is no time, so the vote plays no part in this.
void Contest::StateGains(Baseline baseline, std::span<Choice> choices) const {
  const bool is_vllm = baseline == Baseline::kVllm;
  const std::optional<KernelConfig> config =
      is_vllm ? default_ : kernels::EngineDefault(target_, problem_, baseline);
  const std::optional<size_t> place = is_vllm ? DefaultPlace() : std::nullopt;
  if (!config ||
      (!place && kernels::CheckLaunch(target_, problem_.format, *config)))
    return;
  const double predicted_us =
      place ? times_us_[*place]
            : PredictUs(target_, problem_, *config, constants_);
  const auto timing = std::ranges::find_if(timings_, [&](const Timing& each) {
    return IsTimingOf(each.config, *config);
  });
  for (Choice& choice : choices) {
    choice.is_engine_default = ConfigKey(choice.config) == ConfigKey(*config);
    const double speedup = choice.measured_us && timing != timings_.end()
                               ? timing->time_us / *choice.measured_us
                               : predicted_us / choice.predicted_us;
    choice.predicted_speedup = choice.is_engine_default ? 1 : speedup;
  }
}

Rejection Contest::Loss(const Scored& loser) const {
  const Scored& pick = scored_.front();
  Rejection loss = {loser.candidate->index, loser.candidate->config, "SLOWER",
                    "", loser.predicted_us * Real(target_.core_mhz)};
  const double gap_percent = 100 * (loser.predicted_us / pick.predicted_us - 1);
  if (loser.timing && pick.timing) {
    loss.message = absl::StrFormat("measured %.1f%% slower than the pick",
                                   100 * (loser.score / pick.score - 1));
  } else if (gap_percent > 0) {
    loss.message = absl::StrFormat("%.1f%% slower than the pick", gap_percent);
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

std::vector<Rejection> Contest::Refused() const {
  std::vector<Rejection> refused = failed_;
  for (const Rejection& each : prepared_.menu.refused) {
    if (ConfigKey(each.config) != ConfigKey(added_.config))
      refused.push_back(each);
  }
  return refused;
}

}  // namespace tileplan::calibrated
