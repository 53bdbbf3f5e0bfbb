// What one forward pass costs under a legal layout.

#ifndef TILEPLAN_SERVER_LLM_TIMING_STEP_H_
#define TILEPLAN_SERVER_LLM_TIMING_STEP_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "server/llm/placement/placement.h"
#include "server/llm/timing/gemms.h"
#include "server/llm/timing/predictor.h"

namespace tileplan::llm {

struct StepCost {
  int64_t token_count = 0;
  // Through every stage in turn. Unset if some GEMM cannot be scored.
  std::optional<double> predicted_gemm_us;
  int64_t communicated_bytes = 0;  // Sent by all the GPUs together.
  std::optional<double>
      predicted_us;  // Of the whole step. The search fills it in.
};

// The data-parallel groups share the step's tokens evenly, so that layouts are
// compared on the same work. In decode each token is a sequence's, and in
// prefill each group has one prompt.
absl::StatusOr<StepCost> CostOfStep(const Placement& placement, Phase phase,
                                    int64_t token_count, Predictor& predictor);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_STEP_H_
