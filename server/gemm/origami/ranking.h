// Orders candidates by the model. RankAll is the definition; RankBest gives the
// same leaders, bit for bit, from the same scoring code run on fewer of them.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_RANKING_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_RANKING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "server/gemm/origami/bound.h"
#include "server/gemm/origami/order.h"
#include "server/gemm/origami/tile.h"

namespace tileplan::origami {

using Scores = absl::InlinedVector<Score, 32>;

// Candidates prepared for one machine and format. Immutable, so thread-safe.
class PreparedSet {
 public:
  // `configs` is not empty, and each has passed CheckConfig.
  static absl::StatusOr<PreparedSet> Make(
      const Machine& machine, const GemmFormat& format,
      std::span<const KernelConfig> configs);

  const Setting& setting() const { return setting_; }
  std::span<const Tile> tiles() const { return tiles_; }

  // One candidate's latency, or nothing if it is not eligible.
  absl::StatusOr<std::optional<double>> CyclesOf(int32_t index,
                                                 const GemmShape& shape) const;

  // Every eligible candidate, best first. Having none is an error.
  absl::StatusOr<Scores> RankAll(const GemmShape& shape) const;

  // The first `top_k` of RankAll, or its error.
  absl::StatusOr<Scores> RankBest(const GemmShape& shape, int64_t top_k) const;

  // `pick` leads for `shape`. Goes on through larger M, up to `last_m`, and
  // appends its cycles for as long as it
  // surely leads with the same cache hints.
  void ExtendPick(GemmShape shape, int32_t pick, int64_t last_m,
                  std::vector<double>& cycles) const;

  // For more leaders than this, RankBest scores every candidate.
  static constexpr int64_t kMaxPrunedTopK = 64;

 private:
  explicit PreparedSet(Setting setting);

  void BoundFamilies();
  bool CanPrune(const GemmShape& shape) const;
  void ScoreContenders(const GemmShape& shape, size_t top_k,
                       Scores& scores) const;
  absl::Status NoEligibleCandidateError(const GemmShape& shape) const;

  Setting setting_;
  std::vector<Tile> tiles_;
  // Of the tiles that fit in LDS, by Family. A tuner's list has many to a
  // family.
  std::vector<absl::InlinedVector<int32_t, 4>> families_;
  BoundTable bounds_;  // One for each family.
  Mnk least_sides_;
  int64_t row_step_ = 0;  // Divides every tile's M side.
  bool has_analytical_ = false;
};

// Fails if the tile cuts the problem into too many pieces to launch.
absl::Status CheckTileCount(const GemmShape& shape, const Mnk& tile);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_RANKING_H_
