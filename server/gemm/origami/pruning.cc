// PreparedSet's fast paths, which score only what a bound cannot rule out.

#include <algorithm>
#include <limits>
#include <map>

#include "absl/container/inlined_vector.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/latency.h"
#include "server/gemm/origami/ranking.h"

namespace tileplan::origami {
namespace {

// A little past the window, so that rounding cannot hide a tie.
constexpr double kTiedRatio = 1 + kTieWindow + 1e-9;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Tracks the latency above which a candidate can neither be among the `top_k`
// fastest nor tie with the fastest.
class Cutoff {
 public:
  explicit Cutoff(size_t top_k) : fastest_(top_k, kInfinity) {}

  double cycles() const {
    return std::max(fastest_.back(), fastest_.front() * kTiedRatio);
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

// A large set does not stay in the processor's nearer caches.
void Prefetch(const Tile& tile) {
  constexpr size_t kLineBytes = 64;
  for (size_t offset = 0; offset < sizeof(Tile); offset += kLineBytes) {
    __builtin_prefetch(reinterpret_cast<const char*>(&tile) + offset);
  }
}

}  // namespace

// The highest occupancy hides the most, so its bound holds for its whole
// family.
void PreparedSet::BoundFamilies() {
  std::map<decltype(Family({})), size_t> places;
  for (int32_t index = 0; index < std::ssize(tiles_); ++index) {
    if (!FitsLds(setting_.machine, tiles_[index])) continue;
    const auto [place, is_new] =
        places.try_emplace(Family(tiles_[index].config), families_.size());
    if (is_new) families_.emplace_back();
    families_[place->second].push_back(index);
  }
  for (const auto& family : families_) {
    bounds_.Add(tiles_[std::ranges::max(family, {}, [&](int32_t index) {
      return tiles_[index].config.occupancy;
    })]);
  }
}

// Skipping a candidate would hide its error, so prune only where none can fail.
bool PreparedSet::CanPrune(const GemmShape& shape) const {
  return !has_analytical_ && BoundTable::Covers(shape) &&
         TileProblem(shape, least_sides_).total <= kMaxTileCount;
}

// Sorting every bound would cost more than the scoring. So a few of the lowest
// set a first cutoff, and only those under it are looked at again.
[[gnu::flatten]] void PreparedSet::ScoreContenders(const GemmShape& shape,
                                                   size_t top_k,
                                                   Scores& scores) const {
  thread_local Bounds scratch;
  Bounds& bounds = scratch;
  bounds_.Compute(shape, bounds);
  Cutoff cutoff(top_k);
  for (const bool is_first : {true, false}) {
    const auto leads = is_first ? bounds.TakeSomeLowest(top_k)
                                : bounds.TakeUpTo(cutoff.cycles());
    for (const Bounds::Lead lead : leads) {
      for (const int32_t index : families_[lead.place]) Prefetch(tiles_[index]);
    }
    for (const Bounds::Lead lead : leads) {
      if (lead.bound > cutoff.cycles()) continue;
      const std::span family = families_[lead.place];
      Estimate estimate =
          EstimateLatency(setting_.machine, tiles_[family[0]], shape);
      for (const int32_t index : family) {
        if (index != family[0])
          Reestimate(setting_.machine, tiles_[index], shape, estimate);
        if (estimate.cycles > cutoff.cycles() ||
            FindFlaw(setting_, tiles_[index], shape))
          continue;
        scores.push_back({index, estimate.cycles});
        cutoff.Add(estimate.cycles);
      }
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
          kTiedRatio * EstimateLatency(machine, tiles_[pick], shape).cycles;
      const GemmShape at_end = {stretch_end, shape.n, shape.k, shape.batch};
      bounds_.Compute(at_end, bounds);
      contenders.clear();
      for (const Bounds::Lead lead : bounds.TakeUpTo(cutoff_cycles)) {
        for (const int32_t index : families_[lead.place]) {
          const Estimate estimate =
              EstimateLatency(machine, tiles_[index], at_end);
          if (LeastCyclesUpTo(tiles_[index], estimate) <= cutoff_cycles)
            contenders.emplace_back(index, estimate);
        }
      }
    }
    scores.clear();
    for (auto& [index, estimate] : contenders) {
      if (FindFlaw(setting_, tiles_[index], shape)) continue;
      Reestimate(machine, tiles_[index], shape, estimate);
      scores.push_back({index, estimate.cycles});
    }
    if (scores.empty()) return;
    Order(tiles_, scores, 1);
    if (scores[0].index != pick ||
        kTiedRatio * scores[0].cycles > cutoff_cycles ||
        ResolveHints(setting_.format, shape, tiles_[pick].config) != hints) {
      return;
    }
    cycles.push_back(scores[0].cycles);
  }
}

}  // namespace tileplan::origami
