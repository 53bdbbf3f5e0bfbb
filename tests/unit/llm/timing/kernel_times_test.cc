#include "server/llm/timing/kernel_times.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "server/hardware/profiles.h"
#include "tests/support/vectors.h"

namespace tileplan::llm {
namespace {

// Draws each expert's popularity and then its tokens, and gives the mean of the
// busiest part.
ExpertLoad SimulatedLoad(const ExpertShape& shape, double tokens,
                         double evenness) {
  constexpr int kTrials = 400;
  std::mt19937 random(1);  // NOLINT: seeded on purpose
  std::gamma_distribution<double> popularity(evenness, 1 / evenness);
  ExpertLoad mean;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<ExpertLoad> parts(static_cast<size_t>(shape.part_count));
    for (size_t expert = 0; expert < static_cast<size_t>(shape.count);
         ++expert) {
      const double rate =
          popularity(random) * tokens * shape.per_token / shape.count;
      const int rows = std::poisson_distribution<int>(rate + 1e-12)(random);
      ExpertLoad& part = parts[expert % parts.size()];
      part.row_count += rows;
      part.touched_count += std::min(rows, 1);
    }
    mean.touched_count +=
        std::ranges::max(parts, {}, &ExpertLoad::touched_count).touched_count /
        kTrials;
    mean.row_count +=
        std::ranges::max(parts, {}, &ExpertLoad::row_count).row_count / kTrials;
  }
  return mean;
}

TEST(BusiestRankTest, IsNearASimulation) {
  for (const double part_count : {1, 2, 8}) {
    for (const double tokens : {4, 64, 4096}) {
      SCOPED_TRACE(::testing::Message()
                   << part_count << " parts, " << tokens << " tokens");
      const ExpertShape shape = {
          .count = 256, .per_token = 8, .part_count = part_count};
      const ExpertLoad got = BusiestRank(shape, tokens, 0.8);
      const ExpertLoad want = SimulatedLoad(shape, tokens, 0.8);
      EXPECT_NEAR(got.touched_count / want.touched_count, 1, 0.05);
      EXPECT_NEAR(got.row_count / want.row_count, 1, 0.05);
    }
  }
}

TEST(BusiestRankTest, TouchesEveryExpertIfEachTokenDoes) {
  EXPECT_EQ(BusiestRank({.count = 4, .per_token = 4}, 1, 0.8).touched_count, 4);
}

TEST(BusiestRankTest, NeverHasLessToDoForMoreTokens) {
  for (const double part_count : {3, 8, 64}) {
    const ExpertShape shape = {
        .count = 8, .per_token = 2, .part_count = part_count};
    for (int tokens = 1; tokens < 200; ++tokens)
      EXPECT_GE(BusiestRank(shape, tokens + 1, 0.8).touched_count,
                BusiestRank(shape, tokens, 0.8).touched_count);
  }
}

// The constants were fitted to other people's timings, and not to these.
TEST(GemmUsTest, IsNearWhatWeMeasured) {
  for (const std::string board : {"h100"}) {
    const Device device = FindProfile(board).value();
    const GpuSpeeds gpu(device, BuiltInConstants(device.arch));
    std::vector<double> errors;
    for (const testing::Row& row : testing::ReadVectors("library.csv", board)) {
      if (row.Text("dtype") != "bf16") continue;
      const double n = row.Double("n");
      const double k = row.Double("k");
      const LinearShape shape = {n, k, 2 * n * k};
      errors.push_back(std::abs(
          GemmUs(gpu, shape, row.Double("m")) / row.Double("time_us") - 1));
    }
    ASSERT_EQ(errors.size(), 140);
    std::ranges::sort(errors);
    EXPECT_LT(errors[70], 0.1) << board;
    EXPECT_LT(errors[126], 0.2) << board;
  }
}

TEST(MeanSeenTokensTest, IsTheMeanOverThePositions) {
  for (const int first : {0, 100, 900}) {
    for (const double limit : {50.0, 500.0, 1e9}) {
      double sum = 0;
      for (int position = first; position < 1000; ++position)
        sum += std::min(position + 0.5, limit);
      EXPECT_DOUBLE_EQ(MeanSeenTokens(first, 1000, limit),
                       sum / (1000 - first));
    }
  }
}

TEST(AllReduceTest, AddsTheNetworkAcrossNodes) {
  const ServingConstants ideal = {.link_share = 1};
  const GpuSpeeds h100(FindProfile("h100").value(), ideal);
  // A ring of eight sends 14 / 8 of 450 MB at 450 GB/s.
  EXPECT_DOUBLE_EQ(AllReduceUs(h100, {8, 8}, 450e6), 1750);
  // Then each GPU sends its eighth to the other node, at four fifths of 50
  // GB/s.
  EXPECT_DOUBLE_EQ(AllReduceUs(h100, {16, 8}, 450e6), 1750 + 20 + 1406.25);
}

}  // namespace
}  // namespace tileplan::llm
