#include "server/llm/timing/step.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

// Reducing among w ranks sends 2 (w - 1) copies of the activations, whether as
// a ring all-reduce or as the gather and scatter that both engines put around
// their experts by default. A shared expert's output rides with theirs.
double CommunicatedElements(const Placement& placement, int64_t token_count,
                            int64_t sampled_count) {
  const Ranks& all = placement.ranks;
  int64_t copies = all.layout.pipeline_parallel - 1;
  double logits = 0;
  for (const Weight& weight : placement.weights) {
    int64_t ranks = 1;
    if (weight.role == Role::kExpertDown) {
      ranks = all.expert_rank_count;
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
  return Real(copies) * Real(token_count * all.model.hidden_size) + logits;
}

}  // namespace

absl::StatusOr<StepCost> CostOfStep(const Placement& placement, Phase phase,
                                    int64_t token_count, Predictor& predictor) {
  const Ranks& ranks = placement.ranks;
  const int64_t sampled_count =
      phase == Phase::kDecode
          ? token_count
          : std::min(token_count, ranks.layout.data_parallel);
  // The limits on layers, ranks, widths and tokens keep this below 2^62.
  const double bytes =
      Bytes(InfoOf(ranks.model.dtype).element) *
      CommunicatedElements(placement, token_count, sampled_count);
  StepCost cost = {token_count, 0.0, static_cast<int64_t>(bytes)};
  for (const Gemm& gemm : GemmsOf(ranks, placement.weights)) {
    if (gemm.phase != Phase::kBoth && gemm.phase != phase) continue;
    const int64_t m =
        CeilDiv(gemm.role == Role::kHead ? sampled_count : token_count,
                ranks.TokenGroupCount(gemm.role));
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
