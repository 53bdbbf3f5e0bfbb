#include "server/gemm/table.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/base/portable_math.h"
#include "server/gemm/subset.h"

namespace tileplan {
namespace {

// Configs are chosen on this many values of M from each octave.
constexpr int64_t kSamplesPerOctave = 128;

void Extend(std::vector<MRange>& ranges, int64_t m, int64_t value) {
  if (ranges.empty() || ranges.back().value != value)
    ranges.push_back({m, value});
  ranges.back().max_m = m;
}

// The first M of m's octave, which is also how many the octave has.
int64_t OctaveWidth(int64_t m) {
  return std::bit_floor(static_cast<uint32_t>(m));
}

Problem WithM(Problem problem, int64_t m) {
  problem.shape.m = m;
  return problem;
}

absl::Status AtM(int64_t m, const absl::Status& status) {
  return Within("problem",
                Annotated(status, absl::StrCat(" (at m = ", m, ")")));
}

// A table, and the cycles of its pick for each M.
struct Sweep {
  PickTable table;
  std::vector<double> cycles = {0};
};

int64_t IndexOf(const TableEntry& entry, std::vector<TableEntry>& entries) {
  const auto found = std::ranges::find(entries, entry);
  const int64_t index = found - entries.begin();
  if (found == entries.end()) entries.push_back(entry);
  return index;
}

// The picks for some of the range of M.
struct Stretch {
  std::vector<std::pair<int64_t, TableEntry>> runs;  // Each with its last M.
  std::vector<double> cycles;
  Basis basis;
};

absl::StatusOr<Stretch> SweepStretch(Selector& selector, const Problem& problem,
                                     int64_t first_m, int64_t last_m,
                                     WorkBudget& budget) {
  Stretch stretch;
  for (int64_t m = first_m; m <= last_m;
       m = first_m + std::ssize(stretch.cycles)) {
    const Problem at_m = WithM(problem, m);
    const absl::StatusOr<Ranking> ranking =
        selector.Rank(at_m, {.with_schedules = false}, budget);
    if (!ranking.ok()) return AtM(m, ranking.status());
    stretch.basis = ranking->basis;
    const Choice& pick = ranking->choices[0];
    stretch.cycles.push_back(pick.predicted_cycles);
    selector.ExtendPick(at_m, pick, last_m, stretch.cycles);
    const TableEntry entry = {pick.candidate_index, pick.config};
    if (stretch.runs.empty() || stretch.runs.back().second != entry)
      stretch.runs.emplace_back(0, entry);
    stretch.runs.back().first = first_m + std::ssize(stretch.cycles) - 1;
  }
  return stretch;
}

absl::StatusOr<Sweep> SweepM(CostModel& model, const Selection& selection,
                             const Problem& problem, WorkBudget& budget) {
  constexpr int64_t kStretchLength = 1024;
  const int64_t last_m = problem.shape.m;
  TILEPLAN_ASSIGN_WITHIN("selection", const auto selector,
                         model.NewSelector(selection));
  TILEPLAN_RETURN_IF_ERROR(budget.Spend(last_m * selector->ScoringWork(),
                                        "scoring the candidates for every m"));
  std::vector<Stretch> stretches(CeilDiv(last_m, kStretchLength));
  TILEPLAN_RETURN_IF_ERROR(budget.ForEachPart(
      std::ssize(stretches), [&](int64_t part, WorkBudget& own) {
        TILEPLAN_ASSIGN_OR_RETURN(const auto own_selector,
                                  model.NewSelector(selection));
        const int64_t before = part * kStretchLength;
        TILEPLAN_ASSIGN_OR_RETURN(
            stretches[part],
            SweepStretch(*own_selector, problem, before + 1,
                         std::min(last_m, before + kStretchLength), own));
        return absl::OkStatus();
      }));
  Sweep sweep = {.table = {.basis = stretches.back().basis}};
  for (const Stretch& stretch : stretches) {
    for (const auto& [max_m, entry] : stretch.runs) {
      Extend(sweep.table.entry_indices, max_m,
             IndexOf(entry, sweep.table.entries));
    }
    sweep.cycles.insert(sweep.cycles.end(), stretch.cycles.begin(),
                        stretch.cycles.end());
  }
  return sweep;
}

Selection Narrowed(Selection selection, const std::vector<TableEntry>& kept) {
  std::vector<KernelConfig> configs;
  configs.reserve(kept.size());
  for (const TableEntry& entry : kept) configs.push_back(entry.config);
  selection.candidates.emplace(std::move(configs));
  return selection;
}

// The candidates that win somewhere, in their own order, and without what was
// filled in for one M.
std::vector<TableEntry> Winners(const Selection& selection,
                                const PickTable& table) {
  std::vector<TableEntry> winners;
  for (TableEntry entry : table.entries) {
    if (selection.candidates) {
      entry.config = selection.candidates->configs()[entry.candidate_index];
    } else {
      entry.config.a_cache_hint = entry.config.b_cache_hint = std::nullopt;
      entry.config.group_size_m = 0;
    }
    IndexOf(entry, winners);
  }
  std::ranges::stable_sort(winners, {}, &TableEntry::candidate_index);
  return winners;
}

// Each candidate's weighted loss at a sample of M.
absl::StatusOr<std::vector<std::vector<double>>> SampleLosses(
    Selector& selector, size_t candidate_count, const Problem& problem,
    const Sweep& best, WorkBudget& budget) {
  std::vector<std::vector<double>> losses(candidate_count);
  const RankOptions all = {.top_k = std::ssize(losses),
                           .with_schedules = false};
  for (int64_t first = 1, width = 1; first <= problem.shape.m; first += width) {
    width = std::min(CeilDiv(OctaveWidth(first), kSamplesPerOctave),
                     problem.shape.m - first + 1);
    const int64_t m = first + width / 2;
    TILEPLAN_RETURN_IF_ERROR(
        budget.Spend(selector.ScoringWork(), "comparing the configs"));
    TILEPLAN_ASSIGN_OR_RETURN(const Ranking ranking,
                              selector.Rank(WithM(problem, m), all, budget));
    for (std::vector<double>& row : losses) row.push_back(kProhibitiveLoss);
    const double least =
        ranking.has_weighed_scores ? ranking.choices[0].score : best.cycles[m];
    for (const Choice& choice : ranking.choices) {
      losses[choice.candidate_index].back() =
          PortableLog(ranking.CostOf(choice) / least) * Real(width) /
          Real(OctaveWidth(m));
    }
  }
  return losses;
}

absl::StatusOr<std::vector<TableEntry>> KeepFew(CostModel& model,
                                                const Selection& selection,
                                                const Problem& problem,
                                                const Sweep& best, size_t most,
                                                WorkBudget& budget) {
  const std::vector<TableEntry> winners = Winners(selection, best.table);
  if (winners.size() <= most) return winners;
  TILEPLAN_ASSIGN_OR_RETURN(const auto selector,
                            model.NewSelector(Narrowed(selection, winners)));
  TILEPLAN_ASSIGN_OR_RETURN(
      const auto losses,
      SampleLosses(*selector, winners.size(), problem, best, budget));
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<size_t> rows,
                            ChooseSubset(losses, most, budget));
  std::vector<TableEntry> kept;
  kept.reserve(rows.size());
  for (const size_t row : rows) kept.push_back(winners[row]);
  return kept;
}

// One entry for each candidate. A hint that varies with M is left unset. Of
// group sizes the largest stays, as a group is cut to the row blocks there are.
PickTable MergeHints(const PickTable& table) {
  PickTable merged = {.basis = table.basis};
  for (const MRange& range : table.entry_indices) {
    const TableEntry& entry = table.entries[range.value];
    auto same = std::ranges::find(merged.entries, entry.candidate_index,
                                  &TableEntry::candidate_index);
    if (same == merged.entries.end()) same = merged.entries.insert(same, entry);
    for (const auto hint :
         {&KernelConfig::a_cache_hint, &KernelConfig::b_cache_hint}) {
      if (same->config.*hint != entry.config.*hint)
        same->config.*hint = std::nullopt;
    }
    same->config.group_size_m =
        std::max(same->config.group_size_m, entry.config.group_size_m);
    Extend(merged.entry_indices, range.max_m, same - merged.entries.begin());
  }
  return merged;
}

double MeanLogRatio(const std::vector<double>& cycles,
                    const std::vector<double>& best_cycles) {
  double sum = 0;
  double octaves = 0;
  for (int64_t m = 1; m < std::ssize(cycles); ++m) {
    const double weight = 1 / Real(OctaveWidth(m));
    sum += weight * PortableLog(cycles[m] / best_cycles[m]);
    octaves += weight;
  }
  // A tie can go to the slower config, so leaving that one out may even gain.
  return std::max(0.0, sum / octaves);
}

absl::StatusOr<PickTable> Restrict(CostModel& model, const Selection& selection,
                                   const Problem& problem, const Sweep& best,
                                   int64_t max_configs, WorkBudget& budget) {
  TILEPLAN_ASSIGN_OR_RETURN(
      const std::vector<TableEntry> kept,
      KeepFew(model, selection, problem, best, max_configs, budget));
  const absl::StatusOr<Sweep> few =
      SweepM(model, Narrowed(selection, kept), problem, budget);
  if (!few.ok()) {
    if (budget.exceeded()) return few.status();
    return FieldError(
        Reason::kNoEligibleCandidate, "max_configs",
        absl::StrFormat(
            "is %d, too few to have an eligible config for every m; raise it",
            max_configs));
  }
  PickTable table = MergeHints(few->table);
  for (TableEntry& entry : table.entries)
    entry.candidate_index = kept[entry.candidate_index].candidate_index;
  table.predicted_loss = MeanLogRatio(few->cycles, best.cycles);
  return table;
}

// A group size depends on M only through the number of tiles along it.
absl::Status AddGroupSizes(Selector& selector, const Problem& problem,
                           PickTable& table, WorkBudget& budget) {
  int64_t m = 0;
  for (const MRange& range : table.entry_indices) {
    const KernelConfig& config = table.entries[range.value].config;
    while (m < range.max_m) {
      m = std::min(range.max_m, (m / config.tile.m + 1) * config.tile.m);
      const absl::StatusOr<int64_t> size =
          selector.GroupSize(WithM(problem, m), config, budget);
      if (!size.ok()) return AtM(m, size.status());
      Extend(table.group_sizes, m, *size);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PickTable> PlanKernelTable(CostModel& model,
                                          const Selection& selection,
                                          const Problem& problem,
                                          int64_t max_configs,
                                          WorkBudget& budget) {
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("max_configs", max_configs, 0));
  if (problem.shape.m > kMaxTableM) {
    return FieldError(
        Reason::kLimitExceeded, "problem.m",
        absl::StrFormat(
            "is %d; set it to at most %d, and use the last config beyond",
            problem.shape.m, kMaxTableM));
  }
  TILEPLAN_ASSIGN_WITHIN("selection", const auto selector,
                         model.NewSelector(selection));
  TILEPLAN_ASSIGN_OR_RETURN(const Sweep best,
                            SweepM(model, selection, problem, budget));
  PickTable table = best.table;
  if (max_configs != 0 && std::ssize(table.entries) > max_configs) {
    TILEPLAN_ASSIGN_OR_RETURN(
        table, Restrict(model, selection, problem, best, max_configs, budget));
  }
  TILEPLAN_RETURN_IF_ERROR(AddGroupSizes(*selector, problem, table, budget));
  return table;
}

}  // namespace tileplan
