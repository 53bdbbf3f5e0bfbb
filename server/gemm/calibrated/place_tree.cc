#include "server/gemm/calibrated/place_tree.h"

#include <algorithm>
#include <cmath>

namespace tileplan::calibrated {
namespace {

constexpr size_t kLeafSize = 16;

// To the nearest place between two corners.
double Distance(const Place& here, const Place& low, const Place& high) {
  double distance = 0;
  for (size_t axis = 0; axis < here.size(); ++axis)
    distance +=
        std::abs(std::clamp(here[axis], low[axis], high[axis]) - here[axis]);
  return distance;
}

double Bar(const Search& search) {
  return search.best.size() < Search::kCount ? HUGE_VAL
                                             : search.best.back().first;
}

}  // namespace

void PlaceTree::Finish() { Build(0, 0, points_.size()); }

void PlaceTree::Build(size_t index, size_t first, size_t end) {
  Box box = {points_[first].place, points_[first].place, first, end};
  size_t widest = 0;
  for (size_t axis = 0; axis < box.low.size(); ++axis) {
    for (size_t i = first; i < end; ++i) {
      box.low[axis] = std::min(box.low[axis], points_[i].place[axis]);
      box.high[axis] = std::max(box.high[axis], points_[i].place[axis]);
    }
    if (box.high[axis] - box.low[axis] > box.high[widest] - box.low[widest])
      widest = axis;
  }
  boxes_.resize(std::max(boxes_.size(), index + 1));
  boxes_[index] = box;
  if (end - first <= kLeafSize) return;
  const size_t middle = (first + end) / 2;
  // A whole order, so that every build counts the same steps.
  std::sort(&points_[first], points_.data() + end,
            [&](const Point& x, const Point& y) {
              return std::pair(x.place[widest], x.number) <
                     std::pair(y.place[widest], y.number);
            });
  Build(2 * index + 1, first, middle);
  Build(2 * index + 2, middle, end);
}

void PlaceTree::Improve(Search& search, double handicap) const {
  if (Distance(search.here, boxes_[0].low, boxes_[0].high) + handicap <=
      Bar(search))
    Visit(0, search, handicap);
}

void PlaceTree::Visit(size_t index, Search& search, double handicap) const {
  const Box& box = boxes_[index];
  if (box.end - box.first <= kLeafSize) {
    search.step_count += static_cast<int64_t>(box.end - box.first);
    for (size_t i = box.first; i < box.end; ++i) {
      const auto& [place, number] = points_[i];
      const std::pair found(Distance(search.here, place, place) + handicap,
                            number);
      if (found.first > Bar(search)) continue;
      search.best.insert(std::ranges::upper_bound(search.best, found), found);
      if (search.best.size() > Search::kCount) search.best.pop_back();
    }
    return;
  }
  search.step_count += 2;
  const auto reach = [&](size_t half) {
    return std::pair(
        Distance(search.here, boxes_[half].low, boxes_[half].high) + handicap,
        half);
  };
  const auto [near, far] =
      std::minmax({reach(2 * index + 1), reach(2 * index + 2)});
  for (const auto& [distance, half] : {near, far}) {
    if (distance <= Bar(search)) Visit(half, search, handicap);
  }
}

}  // namespace tileplan::calibrated
