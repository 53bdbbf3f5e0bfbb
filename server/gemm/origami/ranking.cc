#include "server/gemm/origami/ranking.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_format.h"
#include "server/base/error.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/latency.h"

namespace tileplan::origami {
namespace {

constexpr double kIntensityTolerance = 1e-6;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool Faster(const Score& a, const Score& b) {
  return std::tie(a.cycles, a.index) < std::tie(b.cycles, b.index);
}

// By latency, except that among those tied with the fastest, the tile that does
// the most work for each load comes first, and then the larger one.
void Order(std::span<const Tile> tiles, std::vector<Score>& scores) {
  std::ranges::sort(scores, Faster);
  const double least_cycles = scores.front().cycles;
  const auto tied_end = std::ranges::find_if(scores, [&](const Score& score) {
    return !Ties(score.cycles, least_cycles);
  });
  const auto intensity = [&](const Score& s) {
    return tiles[s.index].intensity;
  };
  std::sort(scores.begin(), tied_end, [&](const Score& a, const Score& b) {
    return intensity(a) != intensity(b) ? intensity(a) > intensity(b)
                                        : Faster(a, b);
  });

  const double most_intensity = intensity(scores.front());
  const auto still_tied_end =
      std::find_if(scores.begin(), tied_end, [&](const Score& score) {
        return most_intensity - intensity(score) >= kIntensityTolerance;
      });
  const auto sides = [&](const Score& s) { return tiles[s.index].config.tile; };
  std::sort(scores.begin(), still_tied_end,
            [&](const Score& a, const Score& b) {
              return sides(a) != sides(b) ? sides(a) > sides(b) : Faster(a, b);
            });
}

// Tracks the latency above which a candidate can neither be among the `top_k`
// fastest nor tie with the fastest.
class Cutoff {
 public:
  explicit Cutoff(size_t top_k) : top_k_(top_k) {}

  double cycles() const {
    if (fastest_.size() < top_k_) return kInfinity;
    return std::max(fastest_.front(), least_cycles_ * (1 + kTieWindow));
  }

  void Add(double cycles) {
    least_cycles_ = std::min(least_cycles_, cycles);
    if (fastest_.size() == top_k_) {
      if (cycles >= fastest_.front()) return;
      std::ranges::pop_heap(fastest_);
      fastest_.pop_back();
    }
    fastest_.push_back(cycles);
    std::ranges::push_heap(fastest_);
  }

 private:
  size_t top_k_;
  double least_cycles_ = kInfinity;
  absl::InlinedVector<double, 16> fastest_;  // A heap, the slowest on top.
};

// Upstream's analytical strategy scores the candidate to choose its grid, and
// so recurses for ever unless the tiles outnumber the CUs.
absl::Status CheckStrategy(const Machine& machine, const KernelConfig& config,
                           const GemmShape& shape) {
  if (config.grid_strategy != GridStrategy::kAnalytical)
    return absl::OkStatus();
  const int64_t tile_count = TileProblem(shape, config.tile).total;
  if (tile_count > machine.cu_count) return absl::OkStatus();
  return InvalidField(
      "", absl::StrFormat(
              "has %d tiles of %s, and grid_strategy ANALYTICAL can score only "
              "more tiles than CUs (%d); use K_SPLIT_AWARE",
              tile_count, ToString(config.tile), machine.cu_count));
}

}  // namespace

absl::Status CheckTileCount(const GemmShape& shape, const Mnk& tile) {
  const int64_t tile_count = TileProblem(shape, tile).total;
  if (tile_count <= kMaxTileCount) return absl::OkStatus();
  return FieldError(
      Reason::kOverflow, "",
      absl::StrFormat("has %d tiles of %s, and a launch holds at most %d; use "
                      "larger tiles, or split the problem",
                      tile_count, ToString(tile), kMaxTileCount));
}

PreparedSet::PreparedSet(Setting setting)
    : setting_(std::move(setting)), bounds_(setting_.machine) {}

absl::StatusOr<PreparedSet> PreparedSet::Make(
    const Machine& machine, const GemmFormat& format,
    std::span<const KernelConfig> configs) {
  TILEPLAN_ASSIGN_OR_RETURN(Setting setting, MakeSetting(machine, format));
  PreparedSet set(std::move(setting));
  set.tiles_.reserve(configs.size());
  set.least_sides_ = configs.front().tile;
  for (const KernelConfig& config : configs) {
    TILEPLAN_ASSIGN_OR_RETURN(const Tile tile,
                              PrepareTile(set.setting_, config));
    if (FitsLds(machine, tile)) {
      set.bounds_.Add(tile);
      set.bounded_.push_back(static_cast<int32_t>(set.tiles_.size()));
    }
    set.tiles_.push_back(tile);
    set.least_sides_.m = std::min(set.least_sides_.m, config.tile.m);
    set.least_sides_.n = std::min(set.least_sides_.n, config.tile.n);
    set.has_analytical_ |= config.grid_strategy == GridStrategy::kAnalytical;
  }
  return set;
}

absl::StatusOr<std::vector<Score>> PreparedSet::RankAll(
    const GemmShape& shape) const {
  std::vector<Score> scores;
  scores.reserve(bounded_.size());
  for (int32_t index = 0; index < std::ssize(tiles_); ++index) {
    const Tile& tile = tiles_[index];
    TILEPLAN_RETURN_IF_ERROR(CheckTileCount(shape, tile.config.tile));
    if (FindFlaw(setting_, tile, shape)) continue;
    TILEPLAN_RETURN_IF_ERROR(
        CheckStrategy(setting_.machine, tile.config, shape));
    scores.push_back(
        {index, EstimateLatency(setting_.machine, tile, shape).cycles});
  }
  if (scores.empty()) return NoEligibleCandidateError(shape);
  Order(tiles_, scores);
  return scores;
}

absl::StatusOr<std::vector<Score>> PreparedSet::RankBest(const GemmShape& shape,
                                                         int64_t top_k) const {
  std::vector<Score> scores;
  if (top_k < std::ssize(bounded_) && CanPrune(shape)) {
    scores = ScoreContenders(shape, top_k);
    if (scores.empty()) return NoEligibleCandidateError(shape);
    Order(tiles_, scores);
  } else {
    TILEPLAN_ASSIGN_OR_RETURN(scores, RankAll(shape));
  }
  scores.resize(std::min(std::ssize(scores), top_k));
  return scores;
}

// Skipping a candidate would hide its error, so prune only where none can fail.
bool PreparedSet::CanPrune(const GemmShape& shape) const {
  return !has_analytical_ && BoundTable::Covers(shape) &&
         TileProblem(shape, least_sides_).total <= kMaxTileCount;
}

// Scores candidates from the lowest bound up, until the bounds pass the cutoff.
std::vector<Score> PreparedSet::ScoreContenders(const GemmShape& shape,
                                                size_t top_k) const {
  using Lead = std::pair<float, int32_t>;  // A bound, and its place in bounds_.
  thread_local std::vector<float> scratch;
  thread_local std::vector<Lead> leads;
  const std::span<float> bounds = bounds_.Compute(shape, scratch);

  std::vector<Score> scores;
  scores.reserve(top_k + 16);
  Cutoff cutoff(top_k);
  const auto score_leads = [&] {
    std::ranges::sort(leads);
    for (const auto& [bound, place] : leads) {
      if (bound > cutoff.cycles()) break;
      bounds[place] = std::numeric_limits<float>::quiet_NaN();  // Never again.
      const Tile& tile = tiles_[bounded_[place]];
      if (FindFlaw(setting_, tile, shape)) continue;
      const double cycles =
          EstimateLatency(setting_.machine, tile, shape).cycles;
      scores.push_back({bounded_[place], cycles});
      cutoff.Add(cycles);
    }
  };
  const auto gather_leads = [&](double most_cycles) {
    leads.clear();
    for (int32_t place = 0; place < std::ssize(bounds); ++place) {
      if (bounds[place] <= most_cycles)
        leads.emplace_back(bounds[place], place);
    }
  };

  // Sorting every bound would cost more than the scoring. So the `top_k` lowest
  // set a first cutoff, and only those under it are sorted.
  Cutoff lowest_bounds(top_k);
  for (const float bound : bounds) lowest_bounds.Add(bound);
  gather_leads(lowest_bounds.cycles());
  score_leads();
  gather_leads(cutoff.cycles());
  score_leads();
  return scores;
}

absl::Status PreparedSet::NoEligibleCandidateError(
    const GemmShape& shape) const {
  std::map<Flaw, std::vector<const Tile*>> by_flaw;
  for (const Tile& tile : tiles_) {
    if (const auto flaw = FindFlaw(setting_, tile, shape)) {
      by_flaw[*flaw].push_back(&tile);
    }
  }
  std::string complaint = "has no eligible candidate";
  for (const auto& [flaw, tiles] : by_flaw) {
    absl::StrAppendFormat(&complaint, "; %s %s",
                          ToString(tiles[0]->config.tile),
                          DescribeFlaw(flaw, setting_, *tiles[0], shape));
    if (tiles.size() > 1) {
      absl::StrAppendFormat(&complaint, " (and %d more like it)",
                            tiles.size() - 1);
    }
  }
  return FieldError(Reason::kNoEligibleCandidate, "", complaint);
}

}  // namespace tileplan::origami
