// What each rank's memory goes to under a legal layout, as the engine counts
// it.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_MEMORY_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_MEMORY_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/placement/holdings.h"
#include "server/llm/placement/ledger.h"

namespace tileplan::llm {

struct Memory {
  std::vector<RankMemory> rank_groups;
  // These two are of the rank with the most weight bytes.
  int64_t weight_bytes = 0;
  int64_t padding_bytes = 0;
  Settings settings;  // To launch with.
  StepLimits limits;  // What the engine makes of them.
  // These two are unset if the device's memory is unknown.
  std::optional<Division> division;
  std::optional<bool> fits;
};

absl::StatusOr<Memory> PlanMemory(const Ranks& ranks, WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_MEMORY_H_
