// Picks and predicted times for a model's GEMMs.

#ifndef TILEPLAN_SERVER_LLM_TIMING_PREDICTOR_H_
#define TILEPLAN_SERVER_LLM_TIMING_PREDICTOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/work_budget.h"
#include "server/gemm/selector.h"
#include "server/llm/timing/gemms.h"

namespace tileplan::llm {

struct Pick {
  int64_t token_count = 0;
  double predicted_us = 0;  // In one layer.
  // These only if the backend takes a config.
  std::optional<KernelConfig> config;
  std::optional<double> predicted_speedup;
  bool is_engine_default = false;
};

// What a GEMM's times are predicted from. Where tileplan does not know its
// backend's kernels, others stand in.
std::string TimeBasis(const Gemm& gemm, Arch arch);

// Belongs to one request, and remembers its answers. Not thread-safe.
class Predictor {
 public:
  Predictor(CostModel& cost_model, const Deployment& deployment,
            WorkBudget& budget)
      : cost_model_(cost_model),
        device_(deployment.device),
        baseline_(deployment.engine->baseline),
        budget_(budget) {}

  // `token_count` is the GEMM's M. Gives nothing if no kernel can be scored.
  absl::StatusOr<std::optional<Pick>> Predict(const Gemm& gemm,
                                              int64_t token_count);

 private:
  // A selector is fastest on one format. The first is a Kernel, or -1.
  using SelectorKey = std::pair<int, GemmFormat>;
  // Then the shape and the experts.
  using ChoiceKey = std::tuple<SelectorKey, int64_t, int64_t, int64_t, int64_t,
                               int64_t, int64_t, int64_t, bool>;

  absl::StatusOr<std::optional<Pick>> Choose(std::optional<Kernel> kernel,
                                             const Problem& problem);

  CostModel& cost_model_;
  Device device_;
  Baseline baseline_;
  WorkBudget& budget_;
  std::unordered_map<SelectorKey, std::unique_ptr<Selector>,
                     absl::Hash<SelectorKey>>
      selectors_;
  std::unordered_map<ChoiceKey, std::optional<Pick>, absl::Hash<ChoiceKey>>
      picks_;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_PREDICTOR_H_
