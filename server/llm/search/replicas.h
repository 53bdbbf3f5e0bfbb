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

// Those that take sequences of `sequence_tokens`, on at most `most_gpus`.
// Separate copies within one server are left out, since they are only more
// replicas.
absl::StatusOr<Replicas> ReplicasOf(const Model& model, Deployment deployment,
                                    int64_t sequence_tokens, int64_t most_gpus,
                                    WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SEARCH_REPLICAS_H_
