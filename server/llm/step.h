// What one forward pass costs under a legal layout.

#ifndef TILEPLAN_SERVER_LLM_STEP_H_
#define TILEPLAN_SERVER_LLM_STEP_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/llm/deployment.h"
#include "server/llm/gemms.h"
#include "server/llm/predictor.h"

namespace tileplan::llm {

struct StepCost {
  int64_t token_count = 0;
  // Through every stage in turn. Unset if some GEMM cannot be scored.
  std::optional<double> predicted_gemm_us;
  int64_t communicated_bytes = 0;  // Sent by all the GPUs together.
};

// The data-parallel groups share the step's tokens evenly, so that layouts are
// compared on the same work. In decode each token is a sequence's, and in
// prefill each group has one prompt. `weights` are the whole model's.
absl::StatusOr<StepCost> CostOfStep(const Model& model,
                                    const Deployment& deployment,
                                    const std::vector<Weight>& weights,
                                    Phase phase, int64_t token_count,
                                    Predictor& predictor);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_STEP_H_
