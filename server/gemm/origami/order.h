// The order of scored candidates: by latency, except that among those tied with
// the fastest, the tile that does the most work for each load comes first, and
// then the larger one.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_ORDER_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_ORDER_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <tuple>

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

// Brings the best `top_k` to the front, in order. `scores` is not empty.
inline void Order(std::span<const Tile> tiles, std::span<Score> scores,
                  size_t top_k) {
  constexpr double kIntensityTolerance = 1e-6;
  const auto is_faster = [](const Score& a, const Score& b) {
    return a.cycles != b.cycles ? a.cycles < b.cycles : a.index < b.index;
  };
  double least_cycles = scores[0].cycles;
  for (const Score& score : scores)
    least_cycles = std::min(least_cycles, score.cycles);
  const auto tied_end = std::partition(
      scores.begin(), scores.end(),
      [&](const Score& s) { return Ties(s.cycles, least_cycles); });
  const std::span tied(scores.begin(), tied_end);
  if (tied.size() < top_k) std::sort(tied_end, scores.end(), is_faster);
  if (tied.size() <= 1) return;

  double most_intensity = 0;
  for (const Score& score : tied)
    most_intensity = std::max(most_intensity, tiles[score.index].intensity);
  const auto goes_first = [&](const Score& a, const Score& b) {
    const Tile& x = tiles[a.index];
    const Tile& y = tiles[b.index];
    if (most_intensity - std::min(x.intensity, y.intensity) <
        kIntensityTolerance) {
      return x.config.tile != y.config.tile ? x.config.tile > y.config.tile
                                            : is_faster(a, b);
    }
    return x.intensity != y.intensity ? x.intensity > y.intensity
                                      : is_faster(a, b);
  };
  if (top_k == 1) {
    std::swap(tied[0], *std::ranges::min_element(tied, goes_first));
  } else {
    std::ranges::sort(tied, goes_first);
  }
}

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_ORDER_H_
