// Chooses the limits that the user left open, so that the engine starts: its
// own defaults where they do, and else the largest that fit with a margin.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_FIT_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_FIT_H_

#include <cstdint>

#include "server/llm/engine/ranks.h"
#include "server/llm/placement/ledger.h"

namespace tileplan::llm {

// Where the user names no length, a cache must do this much to count as
// fitting. These are our own choice: a long prompt, and a small batch.
inline constexpr int64_t kLeastSequenceTokens = 16384;
inline constexpr int64_t kLeastSequenceCount = 8;

struct Fit {
  Division division;  // If it does not fit, with the user's settings alone.
  bool fits = false;
};

// The user's own, with the model's longest sequence unless they give one.
Settings GivenSettings(const Ranks& ranks);

Fit FindFit(const Ranks& ranks, Ledger& ledger);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_FIT_H_
