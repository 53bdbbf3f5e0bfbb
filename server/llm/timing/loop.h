// From the times of steps to those that a closed loop of clients sees. They are
// means, because nearly all public runs give only means, and because means add
// up.

#ifndef TILEPLAN_SERVER_LLM_TIMING_LOOP_H_
#define TILEPLAN_SERVER_LLM_TIMING_LOOP_H_

#include <cstdint>

#include "server/llm/engine/launch_command.h"
#include "server/llm/engine/workload.h"
#include "server/llm/timing/step_time.h"

namespace tileplan::llm {

// The limits of one data-parallel group.
struct LoopLimits {
  double running_requests = 1;  // What its cache and its scheduler allow.
  double batched_tokens = 1;
};

struct ServingPoint {
  double TokensPerSecond() const {
    const double output_tokens = Real(workload.output_tokens);
    return 1000 * Real(workload.concurrency) * output_tokens /
           (first_token_ms + (output_tokens - 1) * token_ms);
  }
  double RequestsPerSecond() const {
    return TokensPerSecond() / Real(workload.output_tokens);
  }

  Workload workload;
  double first_token_ms = 0;
  double token_ms = 0;
  int64_t running_requests = 0;
  StepTime decode;
  StepTime prefill;
  double typical_error = 0;
  // These two are unset until the point is annotated.
  Flags benchmark;
  bool is_extrapolated = false;
};

// A step of `requests` that decode and `prompts` that prefill, at the
// workload's lengths.
Batch BatchOf(const Workload& workload, double requests, double prompts);

// A server whose duty is to decode gets its prompts' caches from elsewhere.
ServingPoint PredictLoop(const GpuSpeeds& gpu, const RankWork& work,
                         const LoopLimits& limits, const Workload& workload,
                         Duty duty = Duty::kBoth);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_LOOP_H_
