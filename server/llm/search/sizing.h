// How many GPUs, of which kind, for a model and a load.

#ifndef TILEPLAN_SERVER_LLM_SEARCH_SIZING_H_
#define TILEPLAN_SERVER_LLM_SEARCH_SIZING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/search/fleet.h"
#include "server/llm/timing/user_runs.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxOffers = 16;

struct Offer {
  Deployment deployment;  // With no layout. It is checked here, and passed over
                          // if it fails.
  std::optional<double> price_per_gpu_hour;
};

struct SizedPool {
  Layout layout;
  int64_t replica_count = 0;
  LaunchCommand launch;
};

struct Sized {
  Device device;
  SizedPool pool;
  std::optional<SizedPool> prefill;
  int64_t gpu_count = 0;
  ServingPoint serving;
  double requests_per_second = 0;
  std::optional<double> price_per_hour;
  std::optional<double> price_per_million_tokens;
  std::vector<std::string> warnings;
};

struct Sizing {
  std::vector<Sized> choices;  // Best first.
  std::vector<Sized> frontier;
  std::vector<std::string> notes;
  std::vector<std::string> assumptions;
};

// There is at least one offer, and the offers differ only in what goes with
// their devices.
absl::StatusOr<Sizing> SizeDeployment(const Model& model,
                                      std::span<const Offer> offers,
                                      const SizingGoal& goal,
                                      std::span<const UserRun> runs,
                                      WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_SEARCH_SIZING_H_
