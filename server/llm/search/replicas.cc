#include "server/llm/search/replicas.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/placement/breaches.h"
#include "server/llm/placement/violations.h"
#include "server/llm/search/fewest.h"
#include "server/llm/search/layouts.h"

namespace tileplan::llm {
namespace {

// Beyond these, more GPUs in one server add traffic and little else.
int64_t LargestReplica(int64_t fewest, bool is_wide) {
  constexpr int64_t kOneNode = 8;
  constexpr int64_t kFourNodes = 32;
  return std::max({is_wide ? kFourNodes : kOneNode,
                   std::min(4 * fewest, kFourNodes), 2 * fewest});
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
                                    const ReplicaBounds& bounds,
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
  const int64_t node_size = deployment.gpus_per_node;
  const int64_t most = bounds.gpus_on_hand > 0
                           ? std::min(bounds.gpus_on_hand, kMaxGpus)
                           : kMaxGpus;
  // Whoever has part of a node will put any number of its GPUs to use.
  const int64_t every_count_to =
      Divides(node_size, bounds.gpus_on_hand) ? 0 : node_size;
  // A long workload may need more than the model alone does.
  int64_t last = std::min(4 * LargestReplica(*fewest, bounds.is_wide), most);
  for (int64_t count = every_count_to > 0 ? std::min(*fewest, node_size) / 2 + 1
                                          : *fewest;
       count <= last;
       count = count < every_count_to ? count + 1
                                      : NextGpuCount(count, node_size)) {
    const bool had_none = replicas.all.empty();
    TILEPLAN_RETURN_IF_ERROR(AddReplicasOn(
        count, model, deployment, bounds.sequence_tokens, budget, replicas));
    if (had_none && !replicas.all.empty())
      last = std::min(LargestReplica(count, bounds.is_wide), most);
  }
  if (!replicas.all.empty()) return replicas;
  replicas.why_none = *fewest > most
                          ? absl::StrFormat(
                                "the model does not fit on max_gpu_count, "
                                "which is %d; it fits on %d GPUs.",
                                most, *fewest)
                          : absl::StrFormat(
                                "no layout on up to %d GPUs has room for a "
                                "sequence of %d tokens.",
                                last, bounds.sequence_tokens);
  return replicas;
}

const Replica& WidestOf(const Replicas& replicas) {
  return **std::ranges::max_element(replicas.all, {}, [](const auto& replica) {
    const bool is_in_one_node = replica->ranks.NodeCount() == 1;
    return is_in_one_node ? replica->ranks.WaysOf(Role::kAttention) : 0;
  });
}

}  // namespace tileplan::llm
