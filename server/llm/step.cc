#include "server/llm/step.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

// How many groups of ranks take different tokens to a weight of this role.
int64_t TokenGroupCount(Role role, const Model& model,
                        const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  if (role == Role::kAttention) return layout.data_parallel;
  if (IsRouted(role) && deployment.engine == Engine::kVllm) return 1;
  const bool is_beside_experts =
      role == Role::kRouter || role == Role::kSharedExpert;
  if (is_beside_experts && IsSequenceParallel(model, deployment)) {
    return layout.data_parallel * layout.tensor_parallel;
  }
  return layout.ReplicaCount();
}

// Reducing among w ranks sends 2 (w - 1) copies of the activations, whether as
// a ring all-reduce or as the gather and scatter that both engines put around
// their experts by default. A shared expert's output rides with theirs.
double CommunicatedElements(const Model& model, const Deployment& deployment,
                            const std::vector<Weight>& weights,
                            int64_t token_count, int64_t sampled_count) {
  int64_t copies = deployment.layout.pipeline_parallel - 1;
  double logits = 0;
  for (const Weight& weight : weights) {
    int64_t ranks = 1;
    if (weight.role == Role::kExpertDown) {
      ranks = ExpertRankCount(deployment);
    } else if (weight.role == Role::kHead) {
      logits = Real(sampled_count) * Real(weight.n * weight.shard_count) *
               Real(weight.shard_count - 1);
    } else if (weight.role == Role::kEmbedding ||
               (weight.split == Split::kRow &&
                weight.role != Role::kSharedExpert)) {
      ranks = weight.shard_count;
    }
    copies += 2 * (ranks - 1) * weight.layer_count;
  }
  return Real(copies) * Real(token_count * model.hidden_size) + logits;
}

}  // namespace

absl::StatusOr<StepCost> CostOfStep(const Model& model,
                                    const Deployment& deployment,
                                    const std::vector<Weight>& weights,
                                    Phase phase, int64_t token_count,
                                    Predictor& predictor) {
  const int64_t sampled_count =
      phase == Phase::kDecode
          ? token_count
          : std::min(token_count, deployment.layout.data_parallel);
  // The limits on layers, ranks, widths and tokens keep this below 2^62.
  const double bytes =
      Bytes(model.dtype) * CommunicatedElements(model, deployment, weights,
                                                token_count, sampled_count);
  StepCost cost = {token_count, 0.0, static_cast<int64_t>(bytes)};
  for (const Gemm& gemm : GemmsOf(model, deployment, weights)) {
    if (gemm.phase != Phase::kBoth && gemm.phase != phase) continue;
    const int64_t m =
        CeilDiv(gemm.role == Role::kHead ? sampled_count : token_count,
                TokenGroupCount(gemm.role, model, deployment));
    TILEPLAN_ASSIGN_OR_RETURN(const std::optional<Pick> pick,
                              predictor.Predict(gemm, m));
    if (!pick) {
      cost.predicted_gemm_us.reset();
      break;
    }
    *cost.predicted_gemm_us += pick->predicted_us * Real(gemm.layer_count);
  }
  return cost;
}

}  // namespace tileplan::llm
