#include "server/gemm/calibrated/fit/picks.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/gemm/calibrated/fit/rivals.h"
#include "server/gemm/calibrated/model.h"
#include "server/gemm/calibrated/vote.h"
#include "server/gemm/kernels/triton/engine_default.h"
#include "server/gemm/table.h"

namespace tileplan::calibrated {
namespace {

using Picks = absl::StatusOr<std::vector<KernelConfig>>;
using ModelKey = std::tuple<int64_t, int64_t, int64_t>;

// A dense weight stands alone. An odd expert is a fused shared one, and both
// Mixtrals, with 8 experts, count as one model.
ModelKey ModelOf(const Problem& problem) {
  const auto& [shape, format, experts] = problem;
  if (experts.count == 0) return {0, shape.n, shape.k};
  return {experts.count - experts.count % 2, 0,
          experts.count == 8 ? 0 : shape.k};
}

Problem AtM(Problem problem, int64_t m) {
  problem.shape.m = m;
  return problem;
}

Picks DefaultPicks(Baseline baseline, CostModel&, const Selection& selection,
                   const Problem& weight,
                   std::span<const int64_t> token_counts) {
  std::vector<KernelConfig> picks;
  for (const int64_t m : token_counts)
    picks.push_back(*kernels::EngineDefault(kernels::Target(selection),
                                            AtM(weight, m), baseline));
  return picks;
}

Picks ServedPicks(CostModel& model, const Selection& selection,
                  const Problem& weight,
                  std::span<const int64_t> token_counts) {
  WorkBudget budget(INT64_MAX);
  TILEPLAN_ASSIGN_OR_RETURN(const auto selector, model.NewSelector(selection));
  std::vector<KernelConfig> picks;
  for (const int64_t m : token_counts) {
    TILEPLAN_ASSIGN_OR_RETURN(const Ranking ranking,
                              selector->Rank(AtM(weight, m), {}, budget));
    picks.push_back(ranking.choices[0].config);
  }
  return picks;
}

Picks TablePicks(int64_t max_configs, CostModel& model,
                 const Selection& selection, const Problem& weight,
                 std::span<const int64_t> token_counts) {
  constexpr int64_t kLastM = 16384;
  WorkBudget budget(INT64_MAX);
  TILEPLAN_ASSIGN_OR_RETURN(
      const PickTable table,
      PlanKernelTable(model, selection, AtM(weight, kLastM), max_configs,
                      budget));
  std::vector<KernelConfig> picks;
  for (const int64_t m : token_counts) {
    const auto range = std::ranges::lower_bound(
        table.entry_indices, std::min(m, kLastM), {}, &MRange::max_m);
    picks.push_back(table.entries[range->value].config);
  }
  return picks;
}

struct Nearness {
  double steps = HUGE_VAL;
  bool is_good = false;
};

Nearness NearnessOf(const KernelConfig& config, const Case& each) {
  ConfigKey pick(config);
  if (each.from_32) pick.tile.m = std::max<int64_t>(pick.tile.m, 32);
  Nearness nearness;
  for (const Timing& timing : each.timed.timings) {
    const ConfigKey good = LaunchedAs(each.timed.problem, timing.config);
    double steps = 0;
    for (const auto side : {&Mnk::m, &Mnk::n, &Mnk::k})
      steps +=
          std::abs(std::log2(Real(good.tile.*side) / Real(pick.tile.*side)));
    nearness = {std::min(nearness.steps, steps),
                nearness.is_good || good == pick};
  }
  return nearness;
}

// Adds counts, which become shares at the end.
void AddMarks(const Case& each, const KernelConfig& pick, double weight,
              PickMarks& marks) {
  const TimedProblem& timed = each.timed;
  const KernelConfig usual = *kernels::EngineDefault(
      kernels::Target(timed.board.Select(timed.kernel)), timed.problem);
  const auto [steps, is_good] = NearnessOf(pick, each);
  const double usual_steps = NearnessOf(usual, each).steps;
  marks.steps += weight * steps;
  marks.tile += steps == 0 ? weight : 0;
  marks.config += is_good ? weight : 0;
  marks.nearer += steps < usual_steps ? weight : 0;
  marks.further += steps > usual_steps ? weight : 0;
  marks.keeps_default += ConfigKey(pick) == ConfigKey(usual) ? weight : 0;
}

std::optional<Electorate> ElectorateOf(const TimedProblem& timed) {
  return Electorate::Of(timed.board.profile->arch, timed.kernel,
                        timed.problem.format);
}

std::string SetName(const Case& each) {
  if (!each.is_winner)
    return absl::StrCat(each.file, ", near-best configs on ",
                        each.timed.board.profile->name);
  constexpr const char* kKindNames[] = {"16-bit experts", "FP8 experts",
                                        "block-FP8 experts", "dense block FP8"};
  const auto [is_nvidia, kind] = *ElectorateOf(each.timed);
  return absl::StrCat(each.file, ", ", is_nvidia ? "NVIDIA" : "AMD", ", ",
                      kKindNames[static_cast<int>(kind)]);
}

// `cases` are of one model.
absl::Status JudgeModel(std::vector<const Case*> cases, Calibration calibration,
                        std::span<const PickRule> rules,
                        std::map<std::string, PickReport>& reports) {
  const ModelKey own = ModelOf(cases[0]->timed.problem);
  std::erase_if(calibration.winners, [&](const Winner& winner) {
    return ModelOf(winner.problem) == own;
  });
  Model model(std::move(calibration));
  while (!cases.empty()) {
    const TimedProblem& first = cases[0]->timed;
    const auto others_end =
        std::partition(cases.begin(), cases.end(), [&](const Case* each) {
          return each->timed.board != first.board ||
                 AtM(each->timed.problem, 0) != AtM(first.problem, 0);
        });
    const std::span same(others_end, cases.end());
    std::vector<int64_t> token_counts;
    for (const Case* each : same)
      token_counts.push_back(each->timed.problem.shape.m);
    for (size_t rule = 0; rule < rules.size(); ++rule) {
      TILEPLAN_ASSIGN_OR_RETURN(
          const auto picks,
          rules[rule].choose(model, first.board.Select(first.kernel),
                             first.problem, token_counts));
      auto pick = picks.begin();
      for (const Case* each : same) {
        PickReport& report = reports[SetName(*each)];
        const int64_t count = each->is_winner ? each->row_count : 1;
        report.marks.resize(rules.size());
        report.problems += rule == 0 ? count : 0;
        AddMarks(*each, *pick++, Real(count), report.marks[rule]);
      }
    }
    cases.erase(others_end, cases.end());
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<PickRule> UsualPickRules() {
  return {
      {"SGLang's default", std::bind_front(DefaultPicks, Baseline::kSglang)},
      {"vLLM's default", std::bind_front(DefaultPicks, Baseline::kVllm)},
      {"pick", ServedPicks}};
}

PickRule TableRule(int64_t max_configs) {
  return {absl::StrCat("table of ", max_configs, " configs"),
          std::bind_front(TablePicks, max_configs)};
}

absl::StatusOr<std::vector<PickReport>> JudgePicks(
    const Measurements& measurements, const Calibration& calibration,
    std::span<const PickRule> rules) {
  std::map<ModelKey, std::vector<const Case*>> by_model;
  for (const auto* cases : {&measurements.cases, &measurements.near_best}) {
    for (const Case& each : *cases) {
      if ((cases == &measurements.near_best || IsEnginesWinner(each)) &&
          ElectorateOf(each.timed))
        by_model[ModelOf(each.timed.problem)].push_back(&each);
    }
  }
  std::map<std::string, PickReport> by_name;
  for (const auto& [model, cases] : by_model)
    TILEPLAN_RETURN_IF_ERROR(JudgeModel(cases, calibration, rules, by_name));
  std::vector<PickReport> reports;
  for (auto& [name, report] : by_name) {
    report.name = name;
    for (size_t rule = 0; rule < rules.size(); ++rule) {
      PickMarks& marks = report.marks[rule];
      marks.rule = rules[rule].name;
      for (double* sum : {&marks.tile, &marks.config, &marks.steps,
                          &marks.nearer, &marks.further, &marks.keeps_default})
        *sum /= Real(report.problems);
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace tileplan::calibrated
