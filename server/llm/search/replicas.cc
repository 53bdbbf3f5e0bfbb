#include "server/llm/search/replicas.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/error.h"
#include "server/llm/placement/breaches.h"
#include "server/llm/placement/violations.h"
#include "server/llm/search/fewest.h"
#include "server/llm/search/layouts.h"

namespace tileplan::llm {
namespace {

// Beyond these, more GPUs in one server add traffic and little else.
int64_t LargestReplica(int64_t fewest) {
  constexpr int64_t kUsualNode = 8;
  return std::max(
      {kUsualNode, std::min(4 * fewest, 4 * kUsualNode), 2 * fewest});
}

absl::Status AddReplicasOn(int64_t gpu_count, const Model& model,
                           Deployment& deployment, int64_t sequence_tokens,
                           WorkBudget& budget, Replicas& replicas) {
  for (const Layout& layout : LayoutsOn(model, *deployment.engine, gpu_count)) {
    deployment.layout = layout;
    const Ranks ranks(model, deployment);
    if (ranks.LockstepGroupCount() != layout.data_parallel) continue;
    TILEPLAN_RETURN_IF_ERROR(
        budget.Spend(2 * BreachWork(model), "listing the layouts to size"));
    if (!FindBreaches(ranks).empty()) continue;
    TILEPLAN_ASSIGN_OR_RETURN(Memory memory, PlanMemory(ranks, budget));
    if (memory.fits == true &&
        memory.settings.sequence_tokens >= sequence_tokens)
      replicas.all.push_back(
          std::make_unique<Replica>(model, deployment, std::move(memory)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Replicas> ReplicasOf(const Model& model, Deployment deployment,
                                    int64_t sequence_tokens, int64_t most_gpus,
                                    WorkBudget& budget) {
  Replicas replicas;
  for (const Breach& breach : FindBreaches({model, deployment})) {
    if (IsBeyondLayout(breach.rule))
      return Replicas{
          .why_none = absl::StrCat(
              "no layout is legal: ", ToViolation(breach).message, ".")};
  }
  TILEPLAN_ASSIGN_OR_RETURN(const std::optional<int64_t> fewest,
                            FewestGpus(model, deployment, kMaxGpus, budget));
  if (!fewest)
    return Replicas{.why_none = absl::StrFormat(
                        "no legal layout fits on up to %d GPUs.", kMaxGpus)};
  if (*fewest > most_gpus)
    return Replicas{
        .why_none = absl::StrFormat(
            "the model needs at least %d GPUs, and max_gpu_count is %d.",
            *fewest, most_gpus)};
  // A long workload may need more than the model alone does.
  int64_t last = LargestReplica(LargestReplica(*fewest));
  for (int64_t count = *fewest; count <= std::min({last, most_gpus, kMaxGpus});
       count = NextGpuCount(count, deployment.gpus_per_node)) {
    const bool had_none = replicas.all.empty();
    TILEPLAN_RETURN_IF_ERROR(AddReplicasOn(count, model, deployment,
                                           sequence_tokens, budget, replicas));
    if (had_none && !replicas.all.empty()) last = LargestReplica(count);
  }
  if (replicas.all.empty())
    replicas.why_none = absl::StrFormat(
        "no layout on up to %d GPUs has room for a sequence of %d tokens.",
        std::min({last, most_gpus, kMaxGpus}), sequence_tokens);
  return replicas;
}

}  // namespace tileplan::llm
