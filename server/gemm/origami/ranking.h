// Orders candidates by the model. RankAll is the definition; RankBest gives the
// same leaders, bit for bit, from the same scoring code run on fewer of them.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_RANKING_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_RANKING_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/gemm/origami/bound.h"
#include "server/gemm/origami/tile.h"

namespace tileplan::origami {

// The model does not trust a smaller difference than this. Fitted.
inline constexpr double kTieWindow = 0.01;

inline bool Ties(double cycles, double least_cycles) {
  return (cycles - least_cycles) / least_cycles < kTieWindow;
}

struct Score {
  int32_t index;  // Of the candidate.
  double cycles;

  bool operator==(const Score&) const = default;
};

// Candidates prepared for one machine and format. Immutable, so thread-safe.
class PreparedSet {
 public:
  // `configs` is not empty, and each has passed CheckConfig.
  static absl::StatusOr<PreparedSet> Make(
      const Machine& machine, const GemmFormat& format,
      std::span<const KernelConfig> configs);

  const Setting& setting() const { return setting_; }
  std::span<const Tile> tiles() const { return tiles_; }

  // Every eligible candidate, best first. Having none is an error.
  absl::StatusOr<std::vector<Score>> RankAll(const GemmShape& shape) const;

  // The first `top_k` of RankAll, or its error.
  absl::StatusOr<std::vector<Score>> RankBest(const GemmShape& shape,
                                              int64_t top_k) const;

 private:
  explicit PreparedSet(Setting setting);

  bool CanPrune(const GemmShape& shape) const;
  std::vector<Score> ScoreContenders(const GemmShape& shape,
                                     size_t top_k) const;
  absl::Status NoEligibleCandidateError(const GemmShape& shape) const;

  Setting setting_;
  std::vector<Tile> tiles_;
  BoundTable bounds_;             // Of the tiles that fit in LDS...
  std::vector<int32_t> bounded_;  // ...whose indices these are.
  Mnk least_sides_;
  bool has_analytical_ = false;
};

// Fails if the tile cuts the problem into too many pieces to launch.
absl::Status CheckTileCount(const GemmShape& shape, const Mnk& tile);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_RANKING_H_
