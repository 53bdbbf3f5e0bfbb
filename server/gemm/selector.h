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
#include "server/gemm/problem.h"
#include "server/hardware/device.h"

namespace tileplan {

// What to choose among, and for which hardware.
struct Selection {
  Device device;
  int64_t cu_limit = 0;  // From 1 to the device's CU count.
  CandidateSet candidates;
};

enum class Resource : uint8_t { kCompute, kL2, kMall, kDram };

struct Term {
  absl::string_view name;  // A literal, which ends in its unit if it has one.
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
  std::optional<Schedule> schedule;
  std::optional<Explanation> explanation;
};

struct Rejection {
  int32_t candidate_index = 0;
  absl::string_view reason;  // A literal that programs may rely on.
  std::string message;
  std::optional<double> predicted_cycles;  // Unless it was ineligible.
};

struct Ranking {
  DataType instruction_type = DataType::kBf16;
  std::vector<Choice> choices;  // Best first, and never empty.
  std::vector<Rejection> rejections;
};

struct RankOptions {
  int64_t top_k = 1;
  bool explain = false;  // Fills in explanations and rejections.
  bool with_schedules = true;
};

// Ranks one selection's candidates for any number of problems. It belongs to
// one request, and is not thread-safe.
class Selector {
 public:
  virtual ~Selector() = default;

  // The most work that scoring the candidates for one problem can take. The
  // caller pays for a whole batch first, so that too large a one costs nothing.
  virtual int64_t ScoringWork() const = 0;

  // `problem` has passed CheckProblem. Work that depends on what wins is taken
  // from `budget`.
  virtual absl::StatusOr<Ranking> Rank(const Problem& problem,
                                       const RankOptions& options,
                                       WorkBudget& budget) = 0;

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
