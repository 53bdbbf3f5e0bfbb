// How long one step of an engine takes, and where the time goes.

#ifndef TILEPLAN_SERVER_LLM_TIMING_STEP_TIME_H_
#define TILEPLAN_SERVER_LLM_TIMING_STEP_TIME_H_

#include <utility>

#include "server/llm/timing/kernel_times.h"
#include "server/llm/timing/rank_work.h"

namespace tileplan::llm {

// What is in a step, over all the groups that take it together. Counts are
// means, so they need not be whole.
struct Batch {
  double requests = 0;        // That decode,
  double context_tokens = 0;  // each with this many before.
  double prompts = 0;         // Below 1, it is a chunk of one.
  double prompt_tokens = 0;
  double cached_tokens = 0;  // Of those.
  bool speculates = false;
};

struct StepTime {
  double TotalUs() const {
    return gemm_us + experts_us + attention_us + collectives_us + overhead_us;
  }

  double gemm_us = 0;
  double experts_us = 0;
  double attention_us = 0;
  double collectives_us = 0;
  double overhead_us = 0;
};

// The names are part of the API.
inline constexpr std::pair<const char*, double StepTime::*> kStepParts[] = {
    {"gemm", &StepTime::gemm_us},
    {"experts", &StepTime::experts_us},
    {"attention", &StepTime::attention_us},
    {"collectives", &StepTime::collectives_us},
    {"overhead", &StepTime::overhead_us}};

// Through every stage in turn.
StepTime TimeOfStep(const GpuSpeeds& gpu, const RankWork& work,
                    const Batch& batch);

// What a prompt leaves in one rank's cache, over all stages.
double PromptCacheBytes(const RankWork& work, double prompt_tokens);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_STEP_TIME_H_
