// How one legal layout serves any workload.

#ifndef TILEPLAN_SERVER_LLM_TIMING_SERVING_H_
#define TILEPLAN_SERVER_LLM_TIMING_SERVING_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "server/llm/placement/memory.h"
#include "server/llm/timing/correction.h"
#include "server/llm/timing/loop.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxConcurrency = 1 << 20;

// The layout plays no part.
absl::Status CheckWorkload(const Workload& workload, const Model& model,
                           const Deployment& deployment);

// Fills in what is 0: 1,024 tokens in and 1,024 out, or as many as the
// deployment takes.
Workload WithUsualLengths(Workload workload, const Model& model,
                          const Deployment& deployment);

inline bool CanBeTimed(const Device& device) {
  return device.figures.memory_gb_per_s > 0;
}

// Whether the weights leave any room to serve in. If the memory is unknown,
// they may.
inline bool HasCache(const Memory& memory) {
  return !memory.division || memory.division->cache_bytes > 0;
}

// Ours are the best case for stages, and were too short for all six measured
// runs of groups that step together. So each of the two must win by this
// factor.
inline constexpr double kDoubtFactor = 1.1;

// What a layout's throughput is divided by when it is ranked.
inline double DoubtOf(const RankWork& work) {
  return (work.stage_count > 1 ? kDoubtFactor : 1) *
         (work.group_count > 1 ? kDoubtFactor : 1);
}

class ServingModel {
 public:
  // The device can be timed. `memory` is that of `ranks`, and both must outlive
  // the model.
  ServingModel(const Ranks& ranks, const Memory& memory);

  // The workload has passed CheckWorkload.
  ServingPoint Predict(const Workload& workload,
                       const Correction& correction = {},
                       Duty duty = Duty::kBoth) const;

  // Adds what only a point that is reported needs.
  void Annotate(ServingPoint& point) const;

  // Predicts and annotates.
  ServingPoint Report(const Workload& workload,
                      const Correction& correction = {}) const;

  // Of one prediction, in the units of a WorkBudget.
  int64_t PredictionWork(const Correction& correction = {}) const;

  LoopLimits LimitsFor(const Workload& workload) const;

  // With more clients than this, the rest would only queue.
  int64_t MostRunning(const Workload& workload) const;

  StepTime Step(const Batch& batch) const {
    return TimeOfStep(gpu_, work_, batch);
  }

  const GpuSpeeds& gpu() const { return gpu_; }
  const RankWork& work() const { return work_; }

 private:
  const Ranks& ranks_;
  const Memory& memory_;
  GpuSpeeds gpu_;
  RankWork work_;
  std::unique_ptr<CachePlanner> planner_;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_SERVING_H_
