// What a reader should know before trusting a predicted time.

#ifndef TILEPLAN_SERVER_LLM_TIMING_CAVEATS_H_
#define TILEPLAN_SERVER_LLM_TIMING_CAVEATS_H_

#include <string>
#include <vector>

#include "server/llm/placement/memory.h"
#include "server/llm/timing/loop.h"

namespace tileplan::llm {

inline constexpr char kLoopAssumption[] =
    "Serving times are predicted means, as a benchmark prints them when each "
    "client sends ten requests in turn. "
    "Tail latency is not predicted.";

// Adds a note unless it is there already.
void AddOnce(std::string note, std::vector<std::string>& notes);

// One for each rule that no measured run checks, and that this point rests on.
void AddCaveats(const Ranks& ranks, const Memory& memory,
                const ServingPoint& point, std::vector<std::string>& notes);

// Whether it rests on any such rule.
bool IsExtrapolated(const Ranks& ranks, const Memory& memory,
                    const ServingPoint& point);

// Empty unless the launch would refuse the workload's requests.
std::string LengthWarning(const Memory& memory, const Workload& workload);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_CAVEATS_H_
