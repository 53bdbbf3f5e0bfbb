// How a GPU's memory divides under one layout, for any settings.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_LEDGER_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_LEDGER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "server/llm/engine/ranks.h"
#include "server/llm/engine/settings.h"
#include "server/llm/placement/holdings.h"

namespace tileplan::llm {

struct Division {
  Settings settings;
  double share = 0;            // Of a GPU's memory, that the engine divides.
  Overhead overhead;           // As estimated.
  Overhead reserve;            // The part of it that comes out of the share.
  int64_t reserved_bytes = 0;  // The sum of that, or else the user's figure.
  int64_t usable_bytes = 0;    // For the weights and the cache.
  int64_t cache_bytes = 0;     // On the tightest rank. It may be negative.
  Capacity capacity;
  // For the error of the estimates, and what would be left without it.
  int64_t margin_bytes = 0;
  Capacity cautious;
};

class Ledger {
 public:
  // The layout is legal, and `ranks` outlives the ledger.
  Ledger(const Ranks& ranks, std::vector<RankMemory> groups);

  // The device's memory is known.
  Division Divide(const Settings& settings);

  // With the buffers of these settings.
  const std::vector<RankMemory>& GroupsUnder(const Settings& settings);

  int64_t division_count() const { return division_count_; }

 private:
  const Ranks& ranks_;
  std::vector<RankMemory> groups_;
  std::unique_ptr<CachePlanner> planner_;
  StepLimits limits_;  // That the groups' buffers are for.
  int64_t division_count_ = 0;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_LEDGER_H_
