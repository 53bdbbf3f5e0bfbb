// What each rank's memory goes to under a legal layout. Activations have no
// formula, so they count only as the deployment's `reserved_bytes`.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_MEMORY_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_MEMORY_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/placement/ranks.h"

namespace tileplan::llm {

// Ranks that hold the same amounts. Whatever is unset is unknown.
struct RankMemory {
  std::vector<int64_t> ranks;
  int64_t stage_index = 0;
  Stage stage;
  int64_t expert_count = 0;
  int64_t weight_bytes = 0;   // Every tensor, with padding.
  int64_t padding_bytes = 0;  // Part of those.
  std::optional<int64_t> kv_bytes_per_token;
  int64_t state_bytes_per_sequence = 0;
  std::optional<int64_t> free_bytes;  // Negative if the weights do not fit.
  // After one sequence's state. Also unset if the stage caches nothing.
  std::optional<int64_t> kv_token_count;
};

struct Memory {
  std::optional<int64_t> usable_bytes;  // Of each GPU, for weights and caches.
  std::vector<RankMemory> rank_groups;
  // These two are of the rank with the most weight bytes.
  int64_t weight_bytes = 0;
  int64_t padding_bytes = 0;
  // What one data-parallel group can cache, which its tightest rank sets.
  std::optional<int64_t> kv_token_count;
  // The weights, and one sequence of `max_sequence_tokens`, or else of 1.
  std::optional<bool> fits;
};

std::optional<int64_t> UsableBytes(const Deployment& deployment);

absl::StatusOr<Memory> PlanMemory(const Ranks& ranks, WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_MEMORY_H_
