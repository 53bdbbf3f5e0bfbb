#include "server/gemm/calibrated/place_tree.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/property.h"

namespace tileplan::calibrated {
namespace {

TEST(PlaceTreeTest, FindsWhatAScanOfEveryPlaceDoes) {
  testing::CheckProperty(200, [] {
    // On a coarse grid, so that many tie.
    const auto draw = [] {
      Place place;
      for (double& each : place)
        each = static_cast<double>(testing::Between(0, 9)) / 3;
      return place;
    };
    Search search = {draw()};
    PlaceTree trees[2];
    std::vector<std::pair<double, size_t>> all;
    for (size_t i = 0, count = testing::Between(2, 300); i < count; ++i) {
      const Place place = draw();
      trees[i % 2].Add(place, i);
      double distance = 0;
      for (size_t axis = 0; axis < place.size(); ++axis)
        distance += std::abs(place[axis] - search.here[axis]);
      all.emplace_back(distance + static_cast<double>(i % 2), i);
    }
    for (const int handicap : {1, 0}) {
      trees[handicap].Finish();
      trees[handicap].Improve(search, handicap);
    }
    std::ranges::sort(all);
    all.resize(std::min(all.size(), Search::kCount));
    RC_ASSERT(std::ranges::equal(search.best, all));
  });
}

}  // namespace
}  // namespace tileplan::calibrated
