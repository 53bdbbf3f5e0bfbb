// What every cost model offers: candidates ranked for a problem, with reasons.

#ifndef TILEPLAN_SERVER_GEMM_SELECTOR_H_
#define TILEPLAN_SERVER_GEMM_SELECTOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/work_budget.h"
#include "server/gemm/candidates.h"
#include "server/gemm/config.h"
#include "server/gemm/kernel.h"
#include "server/gemm/problem.h"
#include "server/hardware/device.h"

namespace tileplan {

enum class ModelName : uint8_t { kOrigami, kCalibrated };

// Whose untuned default a gain is stated over.
enum class Baseline : uint8_t { kVllm, kSglang };

// What to choose among, and for which hardware.
struct Selection {
  Device device;
  int64_t cu_limit = 0;  // From 1 to the device's CU count.
  // Unset means the kernel's own space, or with no kernel the set Pow2.
  std::optional<CandidateSet> candidates;
  std::optional<Kernel> kernel;
  std::optional<ModelName> model;  // Unset follows from the kernel.
  TritonVersion triton_version;
  Baseline baseline = Baseline::kVllm;
  int64_t least_m = 1;  // Origami scores fewer rows as this many.
};

enum class Resource : uint8_t {
  kCompute,
  kL2,
  kMall,
  kDram,
  kLds,
  kLatency,
  kLaunch
};

// What a set of constants was fitted to.
enum class Evidence : uint8_t {
  kVendorFit,
  kTimedSweeps,
  kTunedWinners,
  kOtherArchitecture,
  kUserTimings
};

// What an answer rests on.
struct Basis {
  ModelName model = ModelName::kOrigami;
  absl::string_view constants = "origami-0.0.3";  // Lives as long as the model.
  Evidence evidence = Evidence::kVendorFit;
};

struct Term {
  std::string name;  // Ends in its unit, if it has one.
  double value = 0;
};

struct Explanation {
  Resource limiting_resource = Resource::kCompute;
  std::vector<Term> breakdown;  // Adds up to the predicted cycles.
  std::vector<Term> terms;      // The model's intermediate values.
};

struct Choice {
  int32_t candidate_index = 0;
  KernelConfig config;  // With nothing left unset.
  double predicted_cycles = 0;
  double predicted_us = 0;
  double score = 0;  // Orders the choices, and is equal only in a true tie.
  std::optional<double> measured_us;  // If the user timed just this.
  // The baseline's time over its own. Unset if the kernel has no default.
  std::optional<double> predicted_speedup;
  bool is_engine_default = false;
  std::optional<Schedule> schedule;
  std::optional<Explanation> explanation;
};

struct Rejection {
  int32_t candidate_index = 0;
  KernelConfig config;
  absl::string_view reason;  // A literal that programs may rely on.
  std::string message;
  std::optional<double> predicted_cycles;  // Unless it was ineligible.
};

struct Ranking {
  // What to keep small when a few configs must serve many problems.
  double CostOf(const Choice& choice) const {
    return has_weighed_scores ? choice.score : choice.predicted_cycles;
  }

  DataType instruction_type = DataType::kBf16;
  std::vector<Choice> choices;  // Best first, and never empty.
  std::vector<Rejection> rejections;
  Basis basis;
  std::optional<KernelConfig> engine_default;  // Only when explaining.
  // Scores are times, weighed by evidence. Else they are places in the order.
  bool has_weighed_scores = false;
};

// Where a launch differs from what was scored.
struct ScheduleOptions {
  std::optional<GridStrategy> grid_strategy;
  bool tree_reduction = false;
  bool ignore_cache_hints = false;
};

struct RankOptions {
  int64_t top_k = 1;
  bool explain = false;  // Fills in explanations and rejections.
  bool with_schedules = true;
  ScheduleOptions schedule;
};

// Ranks one selection's candidates for any number of problems. It belongs to
// one request, and is not thread-safe.
class Selector {
 public:
  virtual ~Selector() = default;

  // The most that one ranking can hold, chosen or rejected.
  virtual int64_t CandidateCount() const = 0;

  // The most work that scoring the candidates for one problem can take. The
  // caller pays for a whole batch first, so that too large a one costs nothing.
  virtual int64_t ScoringWork() const = 0;

  // `problem` has passed CheckProblem. Work that depends on what wins is taken
  // from `budget`.
  virtual absl::StatusOr<Ranking> Rank(const Problem& problem,
                                       const RankOptions& options,
                                       WorkBudget& budget) = 0;

  // A short cut for tables. `pick` is what Rank has just chosen for `problem`.
  // Goes on through larger M, to `last_m` at most, and appends the pick's
  // cycles for as long as Rank would surely choose it again.
  virtual void ExtendPick(const Problem& /*problem*/, const Choice& /*pick*/,
                          int64_t /*last_m*/, std::vector<double>& /*cycles*/) {
  }

  // A positive number of tiles to group, for a kernel such as Triton's that has
  // no other workgroup mapping.
  virtual absl::StatusOr<int64_t> GroupSize(const Problem& problem,
                                            const KernelConfig& config,
                                            WorkBudget& budget) = 0;
};

// Thread-safe, and outlives its selectors.
class CostModel {
 public:
  virtual ~CostModel() = default;

  virtual absl::StatusOr<std::unique_ptr<Selector>> NewSelector(
      const Selection& selection) = 0;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_SELECTOR_H_
