// Fleets in which some servers only prefill, and send each prompt's cache to
// others that only decode. No measured run checks their times.

#ifndef TILEPLAN_SERVER_LLM_SEARCH_SEPARATE_PREFILL_H_
#define TILEPLAN_SERVER_LLM_SEARCH_SEPARATE_PREFILL_H_

#include <vector>

#include "server/llm/search/fleet.h"

namespace tileplan::llm {

// The goal is a load. Each pool is sized by itself.
std::vector<Fleet> SeparateFleets(const Replicas& replicas,
                                  const SizingGoal& goal,
                                  const Correction& correction);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SEARCH_SEPARATE_PREFILL_H_
