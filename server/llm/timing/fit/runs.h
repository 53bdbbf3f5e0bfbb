// Measured benchmark runs, each planned as tileplan would plan it.

#ifndef TILEPLAN_SERVER_LLM_TIMING_FIT_RUNS_H_
#define TILEPLAN_SERVER_LLM_TIMING_FIT_RUNS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/llm/timing/loop.h"

namespace tileplan::llm::fit {

struct Run {
  ServingPoint Predict(const ServingConstantSets& sets) const;

  std::string model;
  std::string family;  // Models that are cross-validated together.
  std::string device;
  std::string vendor;
  std::string layout;
  std::string series;  // Runs that one person could have made, on one machine
                       // and one build.
  // It is only ever judged, and never fitted to.
  bool is_reserved = false;
  int64_t gpu_count = 1;
  int64_t tensor_parallel = 1;

  size_t set = 0;  // Of constants.
  GpuSpeeds gpu;
  RankWork work;
  LoopLimits limits;
  Workload workload;

  // 0 if unknown. Without the token budget, so is how a request's time splits
  // into the two.
  double first_token_ms = 0;
  double token_ms = 0;
  double tokens_per_second = 0;
  bool has_budget = false;
};

// Adds those of serving.csv. A model's config is NAME/config.json in one of
// `model_folders`.
absl::Status ReadRuns(const std::string& folder,
                      std::span<const std::string> model_folders,
                      std::vector<Run>& runs);

}  // namespace tileplan::llm::fit

#endif  // TILEPLAN_SERVER_LLM_TIMING_FIT_RUNS_H_
