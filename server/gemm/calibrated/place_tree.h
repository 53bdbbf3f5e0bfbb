// Finds the known problems that are nearest to another, as a k-d tree.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_PLACE_TREE_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_PLACE_TREE_H_

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace tileplan::calibrated {

// Distances are sums over the axes.
using Place = std::array<double, 3>;

// The nearest so far. Between equals the lower number wins.
struct Search {
  static constexpr size_t kCount =
      4;  // Chosen by cross-validation on public measurements.

  Place here;
  absl::InlinedVector<std::pair<double, size_t>, kCount + 1>
      best;                // Distances and numbers.
  int64_t step_count = 0;  // Boxes and places that were looked at.
};

class PlaceTree {
 public:
  void Add(const Place& place, size_t number) {
    points_.push_back({place, number});
  }

  // Call once, after the last Add.
  void Finish();

  // `handicap` is added to the distance of each of its places.
  void Improve(Search& search, double handicap) const;

 private:
  struct Point {
    Place place;
    size_t number;
  };
  // Around some points. Box i is split into boxes 2i + 1 and 2i + 2.
  struct Box {
    Place low;
    Place high;
    size_t first = 0;
    size_t end = 0;
  };

  void Build(size_t index, size_t first, size_t end);
  void Visit(size_t index, Search& search, double handicap) const;

  std::vector<Point> points_;
  std::vector<Box> boxes_;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_PLACE_TREE_H_
