#include "server/gemm/calibrated/fit/evaluate.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>

#include "absl/strings/str_cat.h"
#include "server/gemm/calibrated/fit/marking.h"
#include "server/gemm/calibrated/fit/rivals.h"
#include "server/gemm/calibrated/model.h"
#include "server/gemm/kernels/triton/engine_default.h"
#include "server/gemm/origami/model.h"
#include "server/hardware/profiles.h"

namespace tileplan::calibrated {
namespace {

using Cases = std::vector<const Case*>;

// Origami has no NVIDIA part, so it gets the AMD one that multiplies as fast in
// a CU, with one cache and the board's bandwidth.
Device StandIn(Device device) {
  Device twin = *FindProfile(device.arch == Arch::kSm90 ? "mi355x" : "mi300x");
  DeviceFigures& figures = device.figures;
  figures.memory_mhz = twin.figures.memory_mhz * figures.core_mhz /
                       twin.figures.core_mhz * twin.figures.memory_gb_per_s /
                       figures.memory_gb_per_s;
  twin.figures = figures;
  return twin;
}

// An engine's winner is chosen from the kernel's own space.
Selection SelectionFor(const Case& each, const Rivals& rivals) {
  Selection selection = each.timed.board.Select(each.timed.kernel);
  if (!each.is_winner) {
    std::vector<KernelConfig> configs;
    for (const Timing& timing : each.timed.timings)
      configs.push_back(timing.config);
    selection.candidates.emplace(std::move(configs));
  } else if (!IsEnginesWinner(each)) {
    selection.candidates = rivals.Listed(each);
  }
  return selection;
}

// Empty if the model refuses them all.
std::vector<Choice> RankAll(CostModel& model, const Selection& selection,
                            const Problem& problem) {
  WorkBudget budget(INT64_MAX);
  const auto selector = model.NewSelector(selection);
  if (!selector.ok()) return {};
  return (*selector)
      ->Rank(problem, {.top_k = INT32_MAX, .with_schedules = false}, budget)
      .value_or(Ranking())
      .choices;
}

std::vector<Choice> RankByOrigami(CostModel& origami, Selection selection,
                                  const Problem& problem) {
  if (InfoOf(selection.device.arch).is_nvidia)
    selection.device = StandIn(selection.device);
  if (!selection.candidates) return RankAll(origami, selection, problem);
  // These ran, so they fit. Only Stream-K splits a tile among workgroups.
  selection.device.figures.lds_bytes = INT32_MAX;
  std::vector<KernelConfig> configs = selection.candidates->configs();
  for (KernelConfig& config : configs) {
    if (IsTriton(*selection.kernel))
      config.grid_strategy = GridStrategy::kDataParallel;
  }
  selection.candidates.emplace(std::move(configs));
  return RankAll(origami, selection, problem);
}

// Winners are judged by two sides, and sweeps by three.
Mnk JudgedSides(const Case& each, const KernelConfig& config) {
  return {config.tile.m, config.tile.n, each.is_winner ? 0 : config.tile.k};
}

// For each list, the one tile that does best in hindsight.
std::map<ListKey, Mnk> FixedTiles(const Cases& cases) {
  std::map<ListKey, std::map<Mnk, double>> gains;
  for (const Case* each : cases) {
    std::map<Mnk, double> fastest;
    for (const Timing& timing : each->timed.timings)
      fastest.emplace(JudgedSides(*each, timing.config), timing.time_us);
    const double slowest_us =
        std::ranges::max_element(fastest, {},
                                 &std::pair<const Mnk, double>::second)
            ->second;
    for (const auto& [tile, time_us] : fastest)
      gains[ListOf(*each)][tile] +=
          each->is_winner ? 1 : std::log(slowest_us / time_us);
  }
  std::map<ListKey, Mnk> tiles;
  for (const auto& [list, by_tile] : gains)
    tiles[list] = std::ranges::max_element(
                      by_tile, {}, &std::pair<const Mnk, double>::second)
                      ->first;
  return tiles;
}

std::string ReportName(const Case& each) {
  if (!IsEnginesWinner(each)) return each.file;
  return absl::StrCat(
      each.file, ", ",
      each.timed.kernel == Kernel::kTritonMoe ? "experts" : "dense", " on ",
      InfoOf(each.timed.board.profile->arch).is_nvidia ? "NVIDIA" : "AMD");
}

}  // namespace

std::vector<Report> Evaluate(const Measurements& measurements,
                             std::span<const Calibration> calibrations) {
  Cases all;
  std::map<std::string, Cases> by_report;
  for (const Case& each : measurements.cases) {
    if (each.timed.timings.empty()) continue;
    all.push_back(&each);
    by_report[ReportName(each)].push_back(&each);
  }
  const Rivals rivals(all);
  origami::Model origami;
  std::deque<Model> formulas;
  std::deque<Model> served;
  for (const Calibration& calibration : calibrations) {
    formulas.emplace_back(Calibration{.constants = calibration.constants});
    served.emplace_back(calibration);
  }

  std::vector<Report> reports;
  for (const auto& [name, cases] : by_report) {
    const std::map<ListKey, Mnk> fixed_tiles = FixedTiles(cases);
    Marker fixed, engine, by_origami, by_formula, by_served;
    for (const Case* each : cases) {
      const Problem& problem = each->timed.problem;
      const Selection selection = SelectionFor(*each, rivals);
      const size_t fold = each->Fold() % calibrations.size();
      fixed.AddTile(*each, fixed_tiles.at(ListOf(*each)));
      if (const auto config =
              kernels::EngineDefault(kernels::Target(selection), problem);
          config && (!each->is_winner || IsEnginesWinner(*each)))
        engine.AddConfig(*each, *config);
      by_origami.AddRanking(*each, RankByOrigami(origami, selection, problem));
      by_formula.AddRanking(*each, RankAll(formulas[fold], selection, problem));
      by_served.AddRanking(*each, RankAll(served[fold], selection, problem));
    }
    Report& report = reports.emplace_back(Report{name, cases[0]->is_winner});
    report.marks = {fixed.Total("fixed tile"), engine.Total("engine's default"),
                    by_origami.Total("origami"), by_formula.Total("calibrated"),
                    by_served.Total("with neighbours")};
    std::erase_if(report.marks,
                  [](const Marks& marks) { return marks.problems == 0; });
  }
  return reports;
}

}  // namespace tileplan::calibrated
