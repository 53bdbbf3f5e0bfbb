#include "server/llm/search/fleet.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

constexpr size_t kFleetsKept = 4;
constexpr size_t kFrontierPoints = 24;

// Rounded up to two figures, so that a limit of this much can be kept.
std::string KeepableMs(double ms) {
  double unit = 0.01;
  while (ms > 100 * unit) unit *= 10;
  return absl::StrFormat("%.10g ms", std::ceil(ms / unit) * unit);
}

Fleet LoneReplica(const Replica& replica, ServingPoint point) {
  const double requests_per_second = point.RequestsPerSecond();
  return {{&replica, 1},
          std::move(point),
          requests_per_second,
          DoubtOf(replica.serving.work())};
}

// The fleets are fastest first. Each that stays beats all before it.
template <typename Score>
void KeepRising(std::vector<Fleet>& fleets, Score score) {
  std::vector<Fleet> rising;
  for (Fleet& fleet : fleets) {
    if (rising.empty() || score(fleet) > score(rising.back()))
      rising.push_back(std::move(fleet));
  }
  fleets = std::move(rising);
}

}  // namespace

std::optional<Pool> PoolFor(const Replica& replica, double requests_per_second,
                            double each_per_second) {
  constexpr double kMostPoolGpus =
      1e9;  // Two pools then fit in the API's 32 bits.
  const double count =
      std::max(std::ceil(requests_per_second / each_per_second), 1.0);
  if (count * Real(replica.GpuCount()) > kMostPoolGpus) return std::nullopt;
  return Pool{&replica, static_cast<int64_t>(count)};
}

std::optional<Fleet> FleetOf(const Replica& replica, const SizingGoal& goal,
                             const Correction& correction, Duty duty) {
  const auto predict = [&](int64_t concurrency) {
    Workload workload = goal.workload;
    workload.concurrency = concurrency;
    return replica.serving.Predict(workload, correction, duty);
  };
  const int64_t concurrency = LargestPassing(
      0, replica.serving.MostRunning(goal.workload), [&](int64_t tried) {
        const ServingPoint point = predict(tried);
        // A decoding server leaves half of the first token's time to prefill.
        return point.token_ms <= goal.max_token_ms &&
               point.first_token_ms <=
                   goal.max_first_token_ms / (duty == Duty::kDecode ? 2 : 1);
      });
  if (concurrency == 0) return std::nullopt;
  Fleet fleet = LoneReplica(replica, predict(concurrency));
  const std::optional<Pool> pool =
      goal.max_gpu_count > 0
          ? Pool{&replica, goal.max_gpu_count / replica.GpuCount()}
          : PoolFor(replica, goal.requests_per_second,
                    fleet.requests_per_second);
  if (!pool) return std::nullopt;
  fleet.pool = *pool;
  fleet.requests_per_second *= Real(pool->count);
  return fleet;
}

void KeepBest(const SizingGoal& goal, std::vector<Fleet>& fleets) {
  if (fleets.empty()) return;
  // Lower is better. Of two that cost the same, the one with more to spare is.
  const auto cost = [&](const Fleet& fleet, double doubt) {
    const double slowness = doubt / fleet.requests_per_second;
    return std::pair(
        goal.max_gpu_count > 0 ? slowness : doubt * Real(fleet.GpuCount()),
        slowness);
  };
  std::ranges::stable_sort(
      fleets, {}, [&](const Fleet& fleet) { return cost(fleet, fleet.doubt); });
  const double least = cost(fleets[0], 1).first;
  std::erase_if(
      fleets, [&](const Fleet& fleet) { return cost(fleet, 1).first < least; });
  fleets.resize(std::min(fleets.size(), kFleetsKept));
}

std::string NearestLimits(const Replicas& replicas, const SizingGoal& goal,
                          const Correction& correction) {
  Workload alone = goal.workload;
  alone.concurrency = 1;
  std::vector<Fleet> fleets;
  for (const auto& replica : replicas.all)
    fleets.push_back(
        LoneReplica(*replica, replica->serving.Predict(alone, correction)));
  const auto miss = [&](const char* what, double ServingPoint::*time_ms,
                        double limit_ms) -> std::string {
    const Fleet& best = *std::ranges::min_element(
        fleets, {}, [&](const Fleet& fleet) { return fleet.point.*time_ms; });
    if (best.point.*time_ms <= limit_ms) return "";
    return absl::StrFormat(
        "%s within %g ms: the nearest is %s, at %s with one request in flight",
        what, limit_ms, KeepableMs(best.point.*time_ms),
        ToString(best.pool.replica->deployment.layout));
  };
  const std::string first =
      miss("the time to first token (TTFT)", &ServingPoint::first_token_ms,
           goal.max_first_token_ms);
  // If that limit can be kept, the other is sought among the layouts that keep
  // it.
  if (first.empty())
    std::erase_if(fleets, [&](const Fleet& fleet) {
      return fleet.point.first_token_ms > goal.max_first_token_ms;
    });
  const std::string later = miss("the time per output token (TPOT)",
                                 &ServingPoint::token_ms, goal.max_token_ms);
  if (first.empty() && later.empty())
    return "the load would take over a billion GPUs.";
  return absl::StrCat(
      "no layout of up to ", replicas.all.back()->GpuCount(), " GPUs keeps ",
      first, first.empty() || later.empty() ? "" : ". Nor does any keep ",
      later, ".");
}

std::vector<Fleet> FrontierOf(const Replicas& replicas, Workload workload,
                              const Correction& correction) {
  std::vector<Fleet> fleets;
  for (const auto& replica : replicas.all) {
    const int64_t most = replica->serving.MostRunning(workload);
    for (workload.concurrency = 0; workload.concurrency < most;) {
      workload.concurrency = std::min(workload.concurrency * 3 / 2 + 1, most);
      fleets.push_back(LoneReplica(
          *replica, replica->serving.Predict(workload, correction)));
    }
  }
  const auto per_gpu = [](const Fleet& fleet) {
    return fleet.requests_per_second / Real(fleet.GpuCount());
  };
  std::ranges::stable_sort(fleets, {}, [&](const Fleet& fleet) {
    return std::pair(fleet.point.token_ms, -per_gpu(fleet));
  });
  KeepRising(fleets,
             [&](const Fleet& fleet) { return per_gpu(fleet) / fleet.doubt; });
  KeepRising(fleets, per_gpu);
  if (fleets.size() <= kFrontierPoints) return fleets;
  std::vector<Fleet> spaced;
  spaced.reserve(kFrontierPoints);
  for (size_t i = 0; i < kFrontierPoints; ++i)
    spaced.push_back(fleets[i * (fleets.size() - 1) / (kFrontierPoints - 1)]);
  return spaced;
}

}  // namespace tileplan::llm
