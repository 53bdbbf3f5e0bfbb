#include "server/gemm/origami/ranking.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/base/error.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/latency.h"

namespace tileplan::origami {
namespace {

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
    set.tiles_.push_back(tile);
    set.least_sides_.m = std::min(set.least_sides_.m, config.tile.m);
    set.least_sides_.n = std::min(set.least_sides_.n, config.tile.n);
    set.row_step_ = std::gcd(set.row_step_, config.tile.m);
    set.has_analytical_ |= config.grid_strategy == GridStrategy::kAnalytical;
  }
  set.BoundFamilies();
  return set;
}

absl::StatusOr<std::optional<double>> PreparedSet::CyclesOf(
    int32_t index, const GemmShape& shape) const {
  const Tile& tile = tiles_[index];
  TILEPLAN_RETURN_IF_ERROR(CheckTileCount(shape, tile.config.tile));
  if (FindFlaw(setting_, tile, shape)) return std::nullopt;
  TILEPLAN_RETURN_IF_ERROR(CheckStrategy(setting_.machine, tile.config, shape));
  return EstimateLatency(setting_.machine, tile, shape).cycles;
}

absl::StatusOr<Scores> PreparedSet::RankAll(const GemmShape& shape) const {
  Scores scores;
  scores.reserve(tiles_.size());
  for (int32_t index = 0; index < std::ssize(tiles_); ++index) {
    TILEPLAN_ASSIGN_OR_RETURN(const auto cycles, CyclesOf(index, shape));
    if (cycles) scores.push_back({index, *cycles});
  }
  if (scores.empty()) return NoEligibleCandidateError(shape);
  Order(tiles_, scores, scores.size());
  return scores;
}

absl::StatusOr<Scores> PreparedSet::RankBest(const GemmShape& shape,
                                             int64_t top_k) const {
  absl::StatusOr<Scores> scores;
  scores.emplace();
  if (top_k <= kMaxPrunedTopK && CanPrune(shape)) {
    ScoreContenders(shape, top_k, *scores);
    if (!scores->empty()) Order(tiles_, *scores, top_k);
  }
  if (scores->empty()) scores = RankAll(shape);
  if (scores.ok() && std::ssize(*scores) > top_k) scores->resize(top_k);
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
