#include "server/gemm/calibrated/fit/evaluate.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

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
  selection.model = ModelName::kOrigami;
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

// One report, as it is added up.
struct Sheet {
  Cases cases;
  std::map<ListKey, Mnk> fixed_tiles;
  Marker fixed, engine, by_origami, by_formula, by_served;
};

void MarkOtherWays(const Case& each, const Selection& selection,
                   CostModel& origami, CostModel& formula, Sheet& sheet) {
  const Problem& problem = each.timed.problem;
  sheet.fixed.AddTile(each, sheet.fixed_tiles.at(ListOf(each)));
  if (const auto config =
          kernels::EngineDefault(kernels::Target(selection), problem);
      config && (!each.is_winner || IsEnginesWinner(each)))
    sheet.engine.AddConfig(each, *config);
  sheet.by_origami.AddRanking(each, RankByOrigami(origami, selection, problem));
  sheet.by_formula.AddRanking(each, RankAll(formula, selection, problem));
}

}  // namespace

std::vector<Report> Evaluate(const Measurements& measurements,
                             const Examination& examination) {
  Cases all;
  std::map<std::string, Sheet> sheets;
  for (const Case& each : measurements.cases) {
    if (each.timed.timings.empty()) continue;
    all.push_back(&each);
    sheets[ReportName(each)].cases.push_back(&each);
  }
  for (auto& [name, sheet] : sheets)
    sheet.fixed_tiles = FixedTiles(sheet.cases);
  const Rivals rivals(all);
  origami::Model origami;
  for (int fold = 0; fold < examination.fold_count; ++fold) {
    // Few problems of a sweep share their candidates.
    constexpr int64_t kCacheBytes = 2 << 20;
    Calibration calibration = examination.calibration_for(fold);
    Model formula({.constants = calibration.constants}, kCacheBytes);
    Model served(std::move(calibration), kCacheBytes);
    for (auto& [name, sheet] : sheets) {
      for (const Case* each : sheet.cases) {
        if (each->Fold() % examination.fold_count != fold) continue;
        const Selection selection = SelectionFor(*each, rivals);
        if (!examination.only_served)
          MarkOtherWays(*each, selection, origami, formula, sheet);
        sheet.by_served.AddRanking(
            *each, RankAll(served, selection, each->timed.problem));
      }
    }
  }

  std::vector<Report> reports;
  for (auto& [name, sheet] : sheets) {
    Report& report =
        reports.emplace_back(Report{name, sheet.cases[0]->is_winner});
    report.marks = {
        sheet.fixed.Total("fixed tile"), sheet.engine.Total("engine's default"),
        sheet.by_origami.Total("origami"), sheet.by_formula.Total("calibrated"),
        sheet.by_served.Total("with neighbours")};
    std::erase_if(report.marks,
                  [](const Marks& marks) { return marks.problems == 0; });
  }
  return reports;
}

}  // namespace tileplan::calibrated
