#include "server/llm/placement/memory.h"

#include <algorithm>
#include <utility>

#include "server/base/error.h"
#include "server/llm/placement/fit.h"

namespace tileplan::llm {
namespace {

constexpr char kMemoryTask[] = "counting each rank's memory";
constexpr int64_t kWorkPerMatrix = 4;

}  // namespace

absl::StatusOr<Memory> PlanMemory(const Ranks& ranks, WorkBudget& budget) {
  std::vector<RankMemory> groups = HoldingsOf(ranks);
  const int64_t group_count = std::ssize(groups);
  const int64_t matrix_count = std::ssize(ranks.model.matrices);
  TILEPLAN_RETURN_IF_ERROR(budget.Spend(
      ranks.layout.GpuCount() / 4 + kWorkPerMatrix * group_count * matrix_count,
      kMemoryTask));
  Ledger ledger(ranks, std::move(groups));
  Memory memory = {.settings = GivenSettings(ranks)};
  if (ranks.MemoryBytes() > 0) {
    Fit fit = FindFit(ranks, ledger);
    memory.settings = fit.division.settings;
    memory.division = std::move(fit.division);
    memory.fits = fit.fits;
  }
  TILEPLAN_RETURN_IF_ERROR(budget.Spend(
      ledger.division_count() * (group_count + matrix_count) / 4, kMemoryTask));
  memory.limits = ranks.engine.memory.step_limits(ranks, memory.settings);
  memory.rank_groups = ledger.GroupsUnder(memory.settings);
  for (RankMemory& group : memory.rank_groups) {
    if (group.WeightBytes() > memory.weight_bytes) {
      memory.weight_bytes = group.WeightBytes();
      memory.padding_bytes = group.padding_bytes;
    }
    if (!memory.division) continue;
    group.free_bytes = memory.division->usable_bytes - group.WeightBytes();
    group.kv_token_count =
        memory.division->capacity.stage_token_counts[group.stage_index];
  }
  return memory;
}

}  // namespace tileplan::llm
