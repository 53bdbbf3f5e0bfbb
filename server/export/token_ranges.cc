#include "server/export/token_ranges.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>

#include "absl/hash/hash.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/base/portable_math.h"
#include "server/gemm/kernels/triton/launch_limits.h"
#include "server/gemm/subset.h"

namespace tileplan::exports {
namespace {

constexpr int64_t kStepsPerOctave = 32;
// With a shorter step, FP8 compiles without matrix instructions.
constexpr int64_t kLeastScaledStep = 32;

// Each stands for the counts down to the one before. They are round numbers,
// as are the edges of tiles and the batches that engines capture in graphs.
std::vector<int64_t> SampledCounts() {
  std::vector<int64_t> counts = {1};
  while (counts.back() < kLastTokenCount) {
    const int64_t octave = std::bit_floor(static_cast<uint32_t>(counts.back()));
    counts.push_back(counts.back() + CeilDiv(octave, kStepsPerOctave));
  }
  return counts;
}

// Each octave of M weighs the same.
double WeightOf(const std::vector<int64_t>& counts, size_t column) {
  return Real(counts[column] - (column == 0 ? 0 : counts[column - 1])) /
         Real(counts[column]);
}

// Stricter than a launch limit, as a bad entry may lie unused for hours.
bool IsSafeInFile(const kernels::Target& target, const GemmFormat& format,
                  const KernelConfig& config) {
  // SGLang on ROCm raises a shorter step to the block, and so launches another
  // config.
  if (IsScaled(format) && (config.tile.k != format.scale_block_k ||
                           config.tile.k < kLeastScaledStep))
    return false;

  return !kernels::CheckLdsWithMargin(target, format, config);
}

// What each config loses to the best one, at each sampled count.
struct LossTable {
  size_t RowOf(KernelConfig config, size_t column_count) {
    // The kernel is compiled for each group size. The largest serves every M,
    // as a group is cut to the row blocks that there are.
    const int32_t group = std::exchange(config.group_size_m, 0);
    config.a_cache_hint = config.b_cache_hint = std::nullopt;
    const auto [entry, is_new] = rows.try_emplace(config, configs.size());
    const size_t row = entry->second;
    if (is_new) {
      configs.push_back(config);
      group_sizes.push_back(group);
      losses.emplace_back(column_count, kProhibitiveLoss);
      speedups.emplace_back(column_count);
    }
    group_sizes[row] = std::max(group_sizes[row], group);
    return row;
  }

  std::unordered_map<KernelConfig, size_t, absl::Hash<KernelConfig>> rows;
  std::vector<KernelConfig> configs;
  std::vector<int32_t> group_sizes;
  std::vector<std::vector<double>> losses;
  std::set<size_t> contenders;  // Rows that come first or second at some count.
  std::vector<std::vector<std::pair<std::optional<double>, bool>>>
      speedups;  // And whether it is the default.
  bool picks_default = true;
  double total_weight = 0;
  Basis basis;
};

// Choosing a few is costly among hundreds, and most are never near the best.
absl::StatusOr<std::vector<size_t>> ChooseFew(const LossTable& table,
                                              size_t most, WorkBudget& budget) {
  const std::vector<size_t> contenders(table.contenders.begin(),
                                       table.contenders.end());
  std::vector<std::vector<double>> losses;
  losses.reserve(contenders.size());
  for (const size_t row : contenders) losses.push_back(table.losses[row]);
  TILEPLAN_ASSIGN_OR_RETURN(std::vector<size_t> rows,
                            ChooseSubset(losses, most, budget));
  for (size_t& row : rows) row = contenders[row];
  return rows;
}

// It has no configs if some count has no safe one.
absl::StatusOr<LossTable> ScoreCounts(CostModel& model,
                                      const Selection& selection,
                                      Problem problem,
                                      const std::vector<int64_t>& counts,
                                      WorkBudget& budget) {
  TILEPLAN_ASSIGN_OR_RETURN(const std::unique_ptr<Selector> selector,
                            model.NewSelector(selection));
  TILEPLAN_RETURN_IF_ERROR(
      budget.Spend(std::ssize(counts) *
                       (selector->ScoringWork() + selector->CandidateCount()),
                   "scoring the model's GEMMs"));
  const kernels::Target target(selection);
  const RankOptions all = {.top_k = selector->CandidateCount(),
                           .with_schedules = false};
  LossTable table;
  for (size_t i = 0; i < counts.size(); ++i) {
    TILEPLAN_RETURN_IF_ERROR(budget.CheckWanted());
    problem.shape.m = counts[i];
    if (!CheckProblem(problem).ok()) return LossTable();
    absl::StatusOr<Ranking> ranking = selector->Rank(problem, all, budget);
    if (absl::IsInvalidArgument(ranking.status())) return LossTable();
    TILEPLAN_RETURN_IF_ERROR(ranking.status());
    std::erase_if(ranking->choices, [&](const Choice& choice) {
      return !IsSafeInFile(target, problem.format, choice.config);
    });
    if (ranking->choices.empty()) return LossTable();
    table.basis = ranking->basis;
    const double weight = WeightOf(counts, i);
    table.total_weight += weight;
    const double best = ranking->CostOf(ranking->choices[0]);
    table.picks_default &= ranking->choices[0].is_engine_default;
    for (const Choice& choice : ranking->choices) {
      const size_t row = table.RowOf(choice.config, counts.size());
      if (&choice - ranking->choices.data() < 2) table.contenders.insert(row);
      table.speedups[row][i] = {choice.predicted_speedup,
                                choice.is_engine_default};
      table.losses[row][i] =
          weight * PortableLog(ranking->CostOf(choice) / best);
    }
  }
  return table;
}

// A row for each column so far, as runs that end at these columns.
struct Route {
  double loss = 0;
  std::vector<std::pair<size_t, size_t>> runs;  // A row, and its last column.
};

// The least loss through every column, in at most kMaxRanges runs of `rows`.
Route BestRoute(const std::vector<std::vector<double>>& losses,
                const std::vector<size_t>& rows) {
  // routes[r][j] has at most r + 1 runs, and its last is of rows[j].
  std::vector<Route> starts;
  for (const size_t row : rows) starts.push_back({0, {{row, 0}}});
  std::vector<std::vector<Route>> routes(kMaxRanges, starts);
  for (size_t column = 0; column < losses[0].size(); ++column) {
    for (size_t r = routes.size(); r-- > 0;) {
      const Route* shorter =
          r == 0 ? nullptr
                 : &*std::ranges::min_element(routes[r - 1], {}, &Route::loss);
      for (size_t j = 0; j < rows.size(); ++j) {
        Route& route = routes[r][j];
        if (shorter != nullptr && shorter->loss < route.loss) {
          route = *shorter;
          route.runs.emplace_back(rows[j], column);
        }
        route.runs.back().second = column;
        route.loss += losses[rows[j]][column];
      }
    }
  }
  return *std::ranges::min_element(routes.back(), {}, &Route::loss);
}

std::vector<Gain> GainsOf(const Route& route, const LossTable& table,
                          const std::vector<int64_t>& counts) {
  std::vector<Gain> gains;
  size_t column = 0;
  for (const auto& [row, last_column] : route.runs) {
    Gain gain = {column == 0 ? 1 : counts[column - 1] + 1, counts[last_column],
                 1, true};
    double log_sum = 0;
    double weight = 0;
    for (; column <= last_column; ++column) {
      const auto& [speedup, is_default] = table.speedups[row][column];
      if (!speedup) return {};
      log_sum += WeightOf(counts, column) * PortableLog(*speedup);
      weight += WeightOf(counts, column);
      gain.is_engine_default &= is_default;
    }
    if (!gain.is_engine_default)
      gain.predicted_speedup = PortableExp(log_sum / weight);
    gains.push_back(gain);
  }
  return gains;
}

}  // namespace

absl::StatusOr<std::optional<TokenRanges>> PlanTokenRanges(
    CostModel& model, const Selection& selection, Problem problem,
    int64_t max_configs, WorkBudget& budget) {
  const std::vector<int64_t> counts = SampledCounts();
  TILEPLAN_ASSIGN_OR_RETURN(
      const LossTable table,
      ScoreCounts(model, selection, problem, counts, budget));
  if (table.configs.empty()) return std::optional<TokenRanges>();
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<size_t> rows,
                            ChooseFew(table, max_configs, budget));
  const Route route = BestRoute(table.losses, rows);
  TokenRanges out = {
      .basis = table.basis,
      .predicted_loss = std::max(0.0, route.loss / table.total_weight),
      .gains = GainsOf(route, table, counts)};
  out.is_needless = table.picks_default ||
                    (!out.gains.empty() &&
                     std::ranges::all_of(out.gains, &Gain::is_engine_default));
  for (const auto& [row, last_column] : route.runs) {
    out.ranges.push_back({counts[last_column], table.configs[row]});
    out.ranges.back().config.group_size_m = table.group_sizes[row];
  }
  return std::optional(std::move(out));
}

}  // namespace tileplan::exports
