#include "server/layout/shard.h"

#include <algorithm>
#include <limits>
#include <set>

#include "tests/support/checks.h"
#include "tests/support/property.h"

namespace tileplan::testing {
namespace {

using enum UnevenPolicy;
constexpr Placement kCopy = std::nullopt;
constexpr int64_t kMostElements = std::numeric_limits<int64_t>::max();

std::vector<Shard> Shards(const ShardSpec& spec) {
  const ShardPlan plan = ShardPlan::Make(spec).value();
  std::vector<Shard> shards(plan.distribution().cell_count());
  for (int64_t cell = 0; cell < std::ssize(shards); ++cell)
    shards[cell] = plan.ShardOf(cell);
  return shards;
}

Dims FirstOf(const std::vector<Shard>& shards, Dims Shard::*field) {
  Dims values;
  for (const Shard& shard : shards) values.push_back((shard.*field)[0]);
  return values;
}

TEST(ShardTest, CutsUnevenDims) {
  const struct {
    const char* name;
    ShardSpec spec;
    Dims offsets, sizes, pad_widths;
  } cases[] = {
      {"10 over 4",
       {{10}, {4}, {}, {0}, kChunk},
       {0, 3, 6, 9},
       {3, 3, 3, 1},
       {0, 0, 0, 0}},
      {"5 over 4",
       {{5}, {4}, {}, {0}, kChunk},
       {0, 2, 4, 5},
       {2, 2, 1, 0},
       {0, 0, 0, 0}},
      {"nothing over 2", {{0}, {2}, {}, {-1}}, {0, 0}, {0, 0}, {0, 0}},
      {"nested chunks are not flat ones",
       {{10}, {2, 4}, {}, {0, 0}, kChunk},
       {0, 2, 4, 10, 5, 7, 9, 10},
       {2, 2, 1, 0, 2, 2, 1, 0},
       Dims(8, 0)},
      {"nested padding is flat",
       {{10}, {2, 4}, {}, {0, 0}, kPad},
       {0, 2, 4, 6, 8, 10, 10, 10},
       {2, 2, 2, 2, 2, 0, 0, 0},
       {0, 0, 0, 0, 0, 2, 2, 2}},
      {"padding fills several pieces",
       {{100}, {8}, {}, {0}, kPad, 32},
       {0, 32, 64, 96, 100, 100, 100, 100},
       {32, 32, 32, 4, 0, 0, 0, 0},
       {0, 0, 0, 28, 32, 32, 32, 32}},
      {"an even cut is still aligned",
       {{6}, {2}, {}, {0}, kPad, 4},
       {0, 4},
       {4, 2},
       {0, 2}},
      {"the largest size",
       {{kMostElements}, {2}, {}, {0}, kChunk},
       {0, kMostElements / 2 + 1},
       {kMostElements / 2 + 1, kMostElements / 2},
       {0, 0}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const std::vector<Shard> shards = Shards(c.spec);
    EXPECT_EQ(FirstOf(shards, &Shard::offsets), c.offsets);
    EXPECT_EQ(FirstOf(shards, &Shard::sizes), c.sizes);
    EXPECT_EQ(FirstOf(shards, &Shard::pad_widths), c.pad_widths);
  }
}

TEST(ShardTest, PlacesCellsOnDevices) {
  const auto devices = [](const Dims& distribution_shape) {
    Dims indices;
    for (const Shard& shard :
         Shards({{},
                 {2, 4},
                 distribution_shape,
                 std::vector<Placement>(distribution_shape.size())})) {
      indices.push_back(shard.device_index);
    }
    return indices;
  };
  EXPECT_EQ(devices({2, 2}), Dims({0, 1, 4, 5}));
  EXPECT_EQ(devices({4}), Dims({0, 1, 2, 3}));
  EXPECT_EQ(devices({3, 2}), Dims({0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(devices({2, 1}), Dims({0, 4}));
}

TEST(ShardTest, NamesTheFieldAtFault) {
  const struct {
    ShardSpec spec;
    const char *reason, *field, *words;
  } cases[] = {
      {{{4, 10}, {4}, {}, {1}}, "UNEVEN_SPLIT", "shape[1]", "works is 12"},
      {{{12}, {2, 4}, {}, {0, 0}}, "UNEVEN_SPLIT", "shape[0]", "works is 16"},
      {{{-1}, {1}, {}, {0}}, "INVALID_FIELD", "shape[0]", "-1"},
      {{{8}, {}, {}, {}}, "INVALID_FIELD", "mesh", "empty"},
      {{{8}, {2, 0}, {}, {0, 0}}, "INVALID_FIELD", "mesh[1]", "is 0"},
      {{{8}, Dims(64, 2), {}, {0}}, "LIMIT_EXCEEDED", "mesh", "16384"},
      {{{8}, {2}, {4}, {0}},
       "INVALID_FIELD",
       "distribution_shape",
       "at most 2"},
      {{{8}, {2, 2}, {}, {0}}, "INVALID_FIELD", "placements", "give 2"},
      {{{8}, {2}, {}, {-2}},
       "INVALID_FIELD",
       "placements[0].shard_dim",
       "-1 and 0"},
      {{{8}, {2}, {}, {0}, kChunk, 32}, "INVALID_FIELD", "alignment", "PAD"},
      {{{kMostElements}, {2}, {}, {0}, kPad},
       "OVERFLOW",
       "shape[0]",
       "64 bits"},
      {{{8}, {2}, {}, {0}, kPad, kMostElements},
       "OVERFLOW",
       "shape[0]",
       "alignment"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(
        Refuses(ShardPlan::Make(c.spec).status(), c.reason, c.field, c.words));
  }
}

ShardSpec AnySpec(UnevenPolicy policy) {
  ShardSpec spec = {.shape = Dims(Between(1, 3)),
                    .mesh = Dims(Between(1, 3)),
                    .policy = policy,
                    .alignment = policy == kPad ? Between(1, 5) : 1};
  for (int64_t& size : spec.shape)
    size = Between(0, policy == kStrict ? 3 : 13);
  for (int64_t& extent : spec.mesh) extent = Between(1, 4);
  Dims extents = spec.mesh;
  if (Between(0, 1) == 0) {
    for (int64_t& extent : extents) extent = Between(1, extent);
    if (Between(0, 1) == 0) std::ranges::reverse(extents);
    spec.distribution_shape = extents;
  }
  const int64_t rank = std::ssize(spec.shape);
  for (const int64_t extent : extents) {
    const int64_t dim = Between(-rank, rank);
    spec.placements.push_back(dim == rank ? kCopy : dim);
    if (policy == kStrict && dim != rank)
      spec.shape[(dim + rank) % rank] *= extent;
  }
  return spec;
}

// The row-major positions of a shard's elements in the whole tensor.
Dims Elements(const Shard& shard, const Dims& shape) {
  Dims positions = {0};
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    RC_ASSERT(shard.offsets[dim] + shard.sizes[dim] <= shape[dim]);
    Dims deeper;
    for (const int64_t position : positions) {
      for (int64_t i = 0; i < shard.sizes[dim]; ++i) {
        deeper.push_back(position * shape[dim] + shard.offsets[dim] + i);
      }
    }
    positions = deeper;
  }
  return positions;
}

class ShardLawsTest : public ::testing::TestWithParam<UnevenPolicy> {};
INSTANTIATE_TEST_SUITE_P(EveryPolicy, ShardLawsTest,
                         ::testing::Values(kStrict, kChunk, kPad));

TEST_P(ShardLawsTest, PrimaryShardsCoverEachElementOnce) {
  CheckProperty(2000, [] {
    const ShardSpec spec = AnySpec(GetParam());
    int64_t element_count = 1;
    for (const int64_t size : spec.shape) element_count *= size;
    Dims copies(element_count, 0);
    for (const Shard& shard : Shards(spec)) {
      if (!shard.primary) continue;
      for (const int64_t position : Elements(shard, spec.shape))
        ++copies[position];
    }
    RC_ASSERT(std::ranges::count(copies, 1) == element_count);
  });
}

TEST_P(ShardLawsTest, EachCellHasItsOwnDeviceAndAPrimarysRange) {
  CheckProperty(2000, [] {
    const std::vector<Shard> shards = Shards(AnySpec(GetParam()));
    std::set<int64_t> devices;
    for (const Shard& shard : shards) {
      RC_ASSERT(devices.insert(shard.device_index).second);
      const bool has_primary =
          std::ranges::any_of(shards, [&](const Shard& other) {
            return other.primary && other.offsets == shard.offsets &&
                   other.sizes == shard.sizes;
          });
      RC_ASSERT(has_primary);
    }
  });
}

TEST(ShardTest, PaddingMakesEqualAlignedShardsAndNoMore) {
  CheckProperty(2000, [] {
    const ShardSpec spec = AnySpec(kPad);
    const ShardPlan plan = ShardPlan::Make(spec).value();
    for (int64_t dim = 0; dim < std::ssize(spec.shape); ++dim) {
      int64_t pieces = 1;
      int64_t alignment = 1;
      for (size_t axis = 0; axis < spec.placements.size(); ++axis) {
        if (plan.placements()[axis] != dim) continue;
        pieces *= plan.distribution().shape()[axis];
        alignment = spec.alignment;
      }
      int64_t width = 0;
      while (width * pieces < spec.shape[dim]) width += alignment;
      for (const Shard& shard : Shards(spec)) {
        RC_ASSERT(shard.sizes[dim] + shard.pad_widths[dim] == width);
      }
    }
  });
}

}  // namespace
}  // namespace tileplan::testing
