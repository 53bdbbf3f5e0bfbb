// The servers that a deployment on one kind of GPU could be made of.

#ifndef TILEPLAN_SERVER_LLM_SEARCH_REPLICAS_H_
#define TILEPLAN_SERVER_LLM_SEARCH_REPLICAS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/timing/serving.h"

namespace tileplan::llm {

// One server, in a layout that is legal and fits. Its members refer to each
// other.
struct Replica {
  Replica(const Model& model, Deployment planned, Memory planned_memory)
      : deployment(std::move(planned)),
        ranks(model, deployment),
        memory(std::move(planned_memory)),
        serving(ranks, memory) {}
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  int64_t GpuCount() const { return deployment.layout.GpuCount(); }

  const Deployment deployment;
  const Ranks ranks;
  const Memory memory;
  const ServingModel serving;
};

struct Replicas {
  // From the fewest GPUs up, and then from the most tensor parallelism down.
  std::vector<std::unique_ptr<Replica>> all;
  std::string why_none;  // Reads on from "On mi300x, ".
};

struct ReplicaBounds {
  int64_t sequence_tokens = 0;  // That each must take.
  int64_t gpus_on_hand = 0;     // 0 if there is no limit.
  bool is_wide = false;         // For limits that the usual sizes cannot keep.
};

// Separate copies within one server are left out, since they are only more
// replicas.
absl::StatusOr<Replicas> ReplicasOf(const Model& model, Deployment deployment,
                                    const ReplicaBounds& bounds,
                                    WorkBudget& budget);

// With the most tensor parallelism in one node, or else the first. There is at
// least one.
const Replica& WidestOf(const Replicas& replicas);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SEARCH_REPLICAS_H_
