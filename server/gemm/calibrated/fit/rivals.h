// The configs that a tuner's winner is taken to have beaten.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_RIVALS_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_RIVALS_H_

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "server/gemm/calibrated/fit/measurements.h"

namespace tileplan::calibrated {

// Cases that agree on this came from one tuner and one list of kernels.
using ListKey = std::tuple<std::string, Arch, std::string, int, int>;
ListKey ListOf(const Case& each);

// Whether the winner is from an engine's tuner, which tries the whole space.
bool IsEnginesWinner(const Case& each);

// A block-scaled winner counts as stepping by its block, whatever it names.
ConfigKey LaunchedAs(const Problem& problem, const KernelConfig& config);

class Rivals {
 public:
  explicit Rivals(std::span<const Case* const> cases);

  // Every config that wins somewhere in the winner's list, which is one of
  // those given.
  const CandidateSet& Listed(const Case& winner) const {
    return listed_.at(ListOf(winner));
  }

  // For an engine's winner on AMD, the tuner's space, less smaller sides and
  // other warp counts than ever win. Otherwise those listed.
  std::vector<KernelConfig> Tried(const Case& winner) const;

 private:
  std::map<ListKey, CandidateSet> listed_;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_RIVALS_H_
