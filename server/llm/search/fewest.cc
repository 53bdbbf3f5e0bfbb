#include "server/llm/search/fewest.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/placement/breaches.h"
#include "server/llm/placement/memory.h"
#include "server/llm/search/layouts.h"

namespace tileplan::llm {
namespace {

// No layout stores much less than the unpadded weights, once. Some shrink a
// little as they are loaded.
double LeastBytes(const Model& model) {
  int64_t bytes = 0;
  for (const Matrix& matrix : model.matrices) {
    if (matrix.role == Role::kHead && model.tied) continue;
    bytes += StoredBytes(matrix.format, matrix.n.On(1), matrix.k.On(1)) *
             CountOf(matrix.layers) *
             (IsRouted(matrix.role) ? model.routing.expert_count : 1);
  }
  return 0.75 * Real(bytes);
}

}  // namespace

int64_t NextGpuCount(int64_t count, int64_t gpus_per_node) {
  return count < gpus_per_node ? std::min(2 * count, gpus_per_node)
                               : count + gpus_per_node;
}

absl::StatusOr<std::optional<int64_t>> FewestGpus(const Model& model,
                                                  Deployment deployment,
                                                  int64_t most,
                                                  WorkBudget& budget) {
  const double least_count =
      LeastBytes(model) / Real(deployment.device.figures.memory_bytes);
  for (int64_t count = 1; count <= most;
       count = NextGpuCount(count, deployment.gpus_per_node)) {
    if (Real(count) < least_count) continue;
    for (const Layout& layout : LayoutsOn(model, *deployment.engine, count)) {
      TILEPLAN_RETURN_IF_ERROR(
          budget.Spend(BreachWork(model), "looking for the fewest GPUs"));
      deployment.layout = layout;
      const Ranks ranks(model, deployment);
      if (!FindBreaches(ranks).empty()) continue;
      TILEPLAN_ASSIGN_OR_RETURN(const Memory memory, PlanMemory(ranks, budget));
      if (memory.fits == true) return std::optional(count);
    }
  }
  return std::optional<int64_t>();
}

}  // namespace tileplan::llm
