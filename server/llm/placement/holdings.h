// What loading a model leaves on each rank of a legal layout.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_HOLDINGS_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_HOLDINGS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "server/llm/engine/ranks.h"

namespace tileplan::llm {

// Ranks that hold the same amounts. Whatever is unset is unknown.
struct RankMemory {
  int64_t WeightBytes() const {
    return parameter_bytes + tower_bytes + buffer_bytes;
  }

  std::vector<int64_t> ranks;
  int64_t stage_index = 0;
  Stage stage;
  int64_t expert_count = 0;
  int64_t parameter_bytes = 0;  // The language model's, with padding.
  int64_t padding_bytes = 0;    // Part of those.
  int64_t tower_bytes = 0;
  int64_t buffer_bytes = 0;  // Rotary tables, indices and the like.
  // With every layer counted, though a window keeps only its last tokens.
  int64_t kv_bytes_per_token = 0;
  int64_t state_bytes_per_sequence = 0;
  std::optional<int64_t> free_bytes;  // Negative if the weights do not fit.
  // Also unset if the stage caches nothing.
  std::optional<int64_t> kv_token_count;
};

// Up to `state_bytes_per_sequence`, but for the buffers, which depend on the
// launch.
std::vector<RankMemory> HoldingsOf(const Ranks& ranks);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_HOLDINGS_H_
