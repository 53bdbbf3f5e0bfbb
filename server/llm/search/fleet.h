// Fleets of replicas on one kind of GPU, and what they carry within two limits
// on time.

#ifndef TILEPLAN_SERVER_LLM_SEARCH_FLEET_H_
#define TILEPLAN_SERVER_LLM_SEARCH_FLEET_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/llm/search/replicas.h"

namespace tileplan::llm {

struct SizingGoal {
  Workload workload;               // With no concurrency.
  double requests_per_second = 0;  // One of these two is 0.
  int64_t max_gpu_count = 0;
  double max_first_token_ms = kNoLimit;
  double max_token_ms = kNoLimit;
  bool separate_prefill = false;
};

struct Pool {
  int64_t GpuCount() const {
    return replica == nullptr ? 0 : count * replica->GpuCount();
  }

  const Replica* replica = nullptr;
  int64_t count = 0;
};

struct Fleet {
  int64_t GpuCount() const { return pool.GpuCount() + prefill.GpuCount(); }

  Pool pool;
  ServingPoint point;              // Of one of its replicas.
  double requests_per_second = 0;  // In all.
  double doubt = 1;
  Pool prefill;  // Empty unless prefill has servers of its own.
};

// A replica with the most clients that keep the limits, and as many of it as
// the goal calls for. Nothing if one client breaks a limit.
std::optional<Fleet> FleetOf(const Replica& replica, const SizingGoal& goal,
                             const Correction& correction,
                             Duty duty = Duty::kBoth);

// The replicas that carry a load, when each carries `each_per_second`. Nothing
// if the GPUs are past counting.
std::optional<Pool> PoolFor(const Replica& replica, double requests_per_second,
                            double each_per_second);

// Keeps the best few, best first. One whose times are in doubt stays out unless
// it wins clearly.
void KeepBest(const SizingGoal& goal, std::vector<Fleet>& fleets);

// Which limit no replica keeps, and how near one comes. It reads on from "On
// mi300x, ".
std::string NearestLimits(const Replicas& replicas, const SizingGoal& goal,
                          const Correction& correction);

// Single replicas that none beats in both one user's speed and throughput for
// each GPU, the fastest first.
std::vector<Fleet> FrontierOf(const Replicas& replicas, Workload workload,
                              const Correction& correction);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SEARCH_FLEET_H_
