// PreparedSet's fast paths, which score only what a bound cannot rule out.

#include <algorithm>
#include <limits>

#include "absl/container/inlined_vector.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/latency.h"
#include "server/gemm/origami/ranking.h"

namespace tileplan::origami {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Tracks the latency above which a candidate can neither be among the `top_k`
// fastest nor tie with the fastest.
class Cutoff {
 public:
  explicit Cutoff(size_t top_k) : fastest_(top_k, kInfinity) {}

  double cycles() const {
    return std::max(fastest_.back(), fastest_.front() * (1 + kTieWindow));
  }

  // An insertion with no branch to mispredict.
  void Add(double cycles) {
    for (double& kept : fastest_) {
      const double faster = std::min(kept, cycles);
      cycles = std::max(kept, cycles);
      kept = faster;
    }
  }

 private:
  absl::InlinedVector<double, PreparedSet::kMaxPrunedTopK> fastest_;
};

}  // namespace

// Skipping a candidate would hide its error, so prune only where none can fail.
bool PreparedSet::CanPrune(const GemmShape& shape) const {
  return !has_analytical_ && BoundTable::Covers(shape) &&
         TileProblem(shape, least_sides_).total <= kMaxTileCount;
}

// Sorting every bound would cost more than the scoring. So a few of the lowest
// set a first cutoff, and only those under it are looked at again.
void PreparedSet::ScoreContenders(const GemmShape& shape, size_t top_k,
                                  Scores& scores) const {
  thread_local Bounds scratch;
  Bounds& bounds = scratch;
  bounds_.Compute(shape, bounds);
  Cutoff cutoff(top_k);
  for (const bool is_first : {true, false}) {
    for (const Bounds::Lead lead : is_first
                                       ? bounds.TakeSomeLowest(top_k)
                                       : bounds.TakeUpTo(cutoff.cycles())) {
      if (lead.bound() > cutoff.cycles()) break;
      const int32_t index = bounded_[lead.place()];
      if (FindFlaw(setting_, tiles_[index], shape)) continue;
      scores.push_back(
          {index, EstimateCycles(setting_.machine, tiles_[index], shape)});
      cutoff.Add(scores.back().cycles);
    }
  }
}

// Within a stretch of M where no candidate gains a row of tiles, only the waste
// changes, and it falls. So the bounds at the stretch's end hold for all of it,
// and most of each estimate is reused.
void PreparedSet::ExtendPick(GemmShape shape, int32_t pick, int64_t last_m,
                             std::vector<double>& cycles) const {
  if (!CanPrune({last_m, shape.n, shape.k, shape.batch})) return;
  thread_local Bounds bounds;
  const Machine& machine = setting_.machine;
  const CacheHints hints =
      ResolveHints(setting_.format, shape, tiles_[pick].config);
  absl::InlinedVector<std::pair<int32_t, Estimate>, 16> contenders;
  Scores scores;
  double cutoff_cycles = 0;
  for (int64_t stretch_end = shape.m; ++shape.m <= last_m;) {
    if (shape.m > stretch_end) {
      stretch_end = std::min(last_m, CeilDiv(shape.m, row_step_) * row_step_);
      cutoff_cycles =
          (1 + kTieWindow) * EstimateCycles(machine, tiles_[pick], shape);
      bounds_.Compute({stretch_end, shape.n, shape.k, shape.batch}, bounds);
      contenders.clear();
      for (const Bounds::Lead lead : bounds.TakeUpTo(cutoff_cycles)) {
        const int32_t index = bounded_[lead.place()];
        const Tile& tile = tiles_[index];
        const Estimate at_end = EstimateLatency(
            machine, tile, {stretch_end, shape.n, shape.k, shape.batch});
        if (LeastCyclesUpTo(tile, at_end) <= cutoff_cycles)
          contenders.emplace_back(index, at_end);
      }
    }
    scores.clear();
    for (auto& [index, estimate] : contenders) {
      if (FindFlaw(setting_, tiles_[index], shape)) continue;
      Reestimate(tiles_[index], shape, estimate);
      scores.push_back({index, estimate.cycles});
    }
    if (scores.empty()) return;
    Order(tiles_, scores, 1);
    if (scores[0].index != pick ||
        (1 + kTieWindow) * scores[0].cycles > cutoff_cycles ||
        ResolveHints(setting_.format, shape, tiles_[pick].config) != hints) {
      return;
    }
    cycles.push_back(scores[0].cycles);
  }
}

}  // namespace tileplan::origami
