#include "server/llm/search/separate_prefill.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

struct PrefillPace {
  StepTime step;
  double first_token_ms = 0;  // Until the decoding server has the cache.
  double requests_per_second = 0;
};

// The engines' connectors take no stages, and cut a cache only into whole
// shares.
bool CanHandOver(const Replica& from, const Replica& to) {
  const int64_t from_ways = from.ranks.WaysOf(Role::kAttention);
  const int64_t to_ways = to.ranks.WaysOf(Role::kAttention);
  return from.deployment.layout.pipeline_parallel == 1 &&
         (HasState(from.ranks.model)
              ? from_ways == to_ways
              : Divides(from_ways, to_ways) || Divides(to_ways, from_ways));
}

double PromptsInFullStep(const Replica& replica, const Workload& workload) {
  return replica.serving.work().group_count *
         replica.serving.LimitsFor(workload).batched_tokens /
         Real(workload.input_tokens - workload.CachedTokens());
}

// Each step takes `prompts`, or a chunk of one if it is over the budget.
PrefillPace PaceOf(const Replica& replica, Workload workload, int64_t prompts,
                   const Correction& correction) {
  const ServingModel& serving = replica.serving;
  const double in_step =
      std::min(Real(prompts), PromptsInFullStep(replica, workload));
  const StepTime step = serving.Step(BatchOf(workload, 0, in_step));
  workload.concurrency = prompts;
  const double busy_ms = step.TotalUs() * Real(prompts) / in_step / 1000;
  // A run's first tokens are mostly queueing, so they say little of the pace.
  ServingPoint timed = {.workload = workload, .first_token_ms = busy_ms};
  correction.Apply(replica.GpuCount(), timed);
  const double send_ms =
      SendUs(serving.gpu(),
             PromptCacheBytes(serving.work(), Real(workload.input_tokens)),
             /*leaves_node=*/true) /
      1000;
  // Sending overlaps the next step, so the slower of the two sets the pace.
  const double each_ms =
      std::max(busy_ms / Real(prompts), send_ms / serving.work().group_count);
  return {step, timed.first_token_ms + send_ms, 1000 / each_ms};
}

std::optional<Fleet> WithPrefill(Fleet fleet, const Replica& replica,
                                 const SizingGoal& goal,
                                 const Correction& correction) {
  const double spare_ms = goal.max_first_token_ms - fleet.point.first_token_ms;
  const int64_t most = std::clamp<int64_t>(
      std::llround(std::floor(PromptsInFullStep(replica, goal.workload))), 1,
      replica.serving.MostRunning(goal.workload));
  const int64_t prompts = LargestPassing(0, most, [&](int64_t tried) {
    return PaceOf(replica, goal.workload, tried, correction).first_token_ms <=
           spare_ms;
  });
  if (prompts == 0) return std::nullopt;
  const PrefillPace pace = PaceOf(replica, goal.workload, prompts, correction);
  fleet.point.first_token_ms += pace.first_token_ms;
  fleet.point.prefill = pace.step;
  const double each_per_second = fleet.point.RequestsPerSecond();
  const std::optional<Pool> decode =
      PoolFor(*fleet.pool.replica, goal.requests_per_second, each_per_second);
  const std::optional<Pool> prefill =
      PoolFor(replica, goal.requests_per_second, pace.requests_per_second);
  if (!decode || !prefill) return std::nullopt;
  fleet.pool = *decode;
  fleet.prefill = *prefill;
  fleet.requests_per_second =
      std::min(Real(decode->count) * each_per_second,
               Real(prefill->count) * pace.requests_per_second);
  fleet.doubt =
      kDoubtFactor * std::max(fleet.doubt, DoubtOf(replica.serving.work()));
  return fleet;
}

}  // namespace

std::vector<Fleet> SeparateFleets(const Replicas& replicas,
                                  const SizingGoal& goal,
                                  const Correction& correction) {
  std::vector<Fleet> decoders;
  for (const auto& replica : replicas.all) {
    if (!CanHandOver(*replica, *replica)) continue;
    if (std::optional<Fleet> fleet =
            FleetOf(*replica, goal, correction, Duty::kDecode))
      decoders.push_back(*std::move(fleet));
  }
  KeepBest(goal, decoders);
  std::vector<Fleet> fleets;
  for (const Fleet& decoder : decoders) {
    std::vector<Fleet> pairs;
    for (const auto& replica : replicas.all) {
      if (!CanHandOver(*replica, *decoder.pool.replica)) continue;
      if (std::optional<Fleet> fleet =
              WithPrefill(decoder, *replica, goal, correction))
        pairs.push_back(*std::move(fleet));
    }
    KeepBest(goal, pairs);
    if (!pairs.empty()) fleets.push_back(std::move(pairs[0]));
  }
  return fleets;
}

}  // namespace tileplan::llm
