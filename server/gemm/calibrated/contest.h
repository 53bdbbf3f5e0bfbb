// One problem's ranking, as it is worked out: score the candidates in one of
// three ways, put any timings of the very problem on top, and finish.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_CONTEST_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_CONTEST_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/gemm/calibrated/model.h"
#include "server/gemm/calibrated/neighbours.h"
#include "server/gemm/calibrated/work.h"
#include "server/gemm/kernels/routing.h"
#include "server/gemm/selector.h"

namespace tileplan::calibrated {

// A thread holds one at a time. The lowest score wins.
class Contest {
 public:
  // With `only_pick`, scoring leaves out candidates that cannot be the best.
  // `failures` are sorted.
  Contest(const kernels::Target& target, const Prepared& prepared,
          const Problem& problem, std::span<const ConfigKey> failures,
          bool only_pick);

  int64_t RoutingWork() const { return routing_.Work(); }

  // Returns how many candidates it corrected by the neighbours.
  int64_t ScoreByFormula(const NeighbourTable::Neighbours& neighbours);
  void ScoreByVote(const Device& board);
  void ScoreForDefault();

  // Timed candidates score as measured. The others are put on that scale, and
  // never ahead of the fastest.
  void UseTimings(const NeighbourTable::Entry& exact, bool may_add);

  absl::StatusOr<Ranking> Finish(const RankOptions& options, Baseline baseline);

 private:
  struct Scored {
    const kernels::Candidate* candidate;
    double predicted_us;
    double score;
    double support = 0;  // If there was a vote.
    const Timing* timing = nullptr;
  };

  // Fills in times_us_ for some of the menu's candidates, or for all.
  void Predict(const Family& places);
  std::span<const double> PredictAllUs();
  // No member of each family is faster.
  std::span<const double> BoundFamiliesUs();

  bool IsDefault(const KernelConfig& config) const {
    return default_ && ConfigKey(*default_) == ConfigKey(config);
  }
  // In the menu, if it is there and has not failed.
  std::optional<size_t> DefaultPlace() const;
  // Whether a candidate of the menu takes part. Call it once for each.
  bool Admit(const kernels::Candidate& candidate);
  // A config from outside the kernel's space.
  void Add(KernelConfig config);

  Choice MakeChoice(const Scored& scored, bool explain);
  void StateGains(Baseline baseline, std::span<Choice> choices) const;
  Rejection Loss(const Scored& loser) const;
  std::vector<Rejection> Refused() const;

  const kernels::Target& target_;
  const Prepared& prepared_;
  const Constants& constants_;
  const Problem& problem_;
  const std::span<const ConfigKey> failures_;
  const bool only_pick_;
  kernels::Routing routing_;
  const Gemms gemms_;
  const std::optional<KernelConfig> default_;  // vLLM's, whichever the engine.
  std::span<double> times_us_;
  std::span<const Timing> timings_;
  std::vector<Scored> scored_;
  std::vector<Rejection> failed_;
  kernels::Candidate added_;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_CONTEST_H_
