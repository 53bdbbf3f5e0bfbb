// What the vectors leave out: inferred inputs, refusals and explanations.

#include "server/gemm/origami/model.h"

#include <map>

#include "server/hardware/profiles.h"
#include "tests/support/checks.h"

namespace tileplan::origami {
namespace {

using testing::Close;
using testing::Refuses;
using enum DataType;

absl::StatusOr<Ranking> Rank(
    const char* device_name, const Problem& problem,
    const CandidateSet& candidates = CandidateSet::Pow2(),
    const RankOptions& options = {}) {
  // Shared, so that a cache that mixed up its keys would fail some test.
  static auto* const kModel = new Model();
  const Device device = FindProfile(device_name).value();
  WorkBudget budget(1 << 25);
  return kModel->NewSelector({device, device.figures.cu_count, candidates})
      .value()
      ->Rank(problem, options, budget);
}

CandidateSet Only(const KernelConfig& config) { return CandidateSet({config}); }

TEST(ModelTest, InfersTheInstructionType) {
  const struct {
    const char* device;
    DataType a, b, want;
  } cases[] = {
      {"mi300x", kF8, kF8, kF8Fnuz},   {"mi355x", kF8Fnuz, kF8Fnuz, kF8},
      {"mi300x", kBf16, kF8, kF8Fnuz}, {"mi300x", kF16, kI4, kF16},
      {"mi300x", kI8, kBf16, kBf16},   {"mi300x", kI8, kI8, kI8},
      {"mi300x", kF16, kBf16, kF16},   {"mi355x", kBf16, kF4, kF4},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(Rank(c.device, {{512, 512, 512}, {{c.a}, {c.b}}})
                  .value()
                  .instruction_type,
              c.want);
  }
  EXPECT_TRUE(Refuses(Rank("mi210", {{512, 512, 512}, {{kF8}, {kF8}}}).status(),
                      "INVALID_FIELD", "instruction_dtype",
                      "gfx90a has no matrix instruction"));
}

TEST(ModelTest, InfersHintsButKeepsAnExplicitZero) {
  const Problem decode = {{16, 8192, 8192}};
  const KernelConfig config =
      Rank("mi300x", decode, Only({{16, 64, 64}})).value().choices[0].config;
  EXPECT_EQ(config.a_cache_hint, 0);
  EXPECT_EQ(config.b_cache_hint, 4);
  EXPECT_TRUE(Refuses(
      Rank("mi300x", decode, Only({.tile = {16, 64, 64}, .b_cache_hint = 0}))
          .status(),
      "NO_ELIGIBLE_CANDIDATE", "", "use 0 and 4"));
}

TEST(ModelTest, RefusesWhatKillsUpstream) {
  const KernelConfig analytical = {.tile = {128, 128, 64},
                                   .grid_strategy = GridStrategy::kAnalytical};
  EXPECT_TRUE(
      Refuses(Rank("mi300x", {{1024, 1024, 1024}}, Only(analytical)).status(),
              "INVALID_FIELD", "", "ANALYTICAL"));
  EXPECT_TRUE(Rank("mi300x", {{8192, 8192, 1024}}, Only(analytical)).ok());
  // Only the smallest tiles overflow, and pruning would never score those.
  EXPECT_TRUE(Refuses(Rank("mi300x", {{1 << 20, 1 << 19, 64}}).status(),
                      "OVERFLOW", "", "2147483648 tiles of 16x16x16"));
  EXPECT_TRUE(Refuses(
      Rank("mi300x", {{1 << 20, 1 << 20, 64}}, Only({{256, 256, 64}})).status(),
      "OVERFLOW", "", "workgroup mapping"));
  EXPECT_TRUE(Refuses(CheckProblem({{1 << 22, 1 << 22, (1 << 20) + 64}}),
                      "OVERFLOW", "", "2^63"));
  EXPECT_TRUE(Refuses(CheckProblem({{1, 1, 0}}), "INVALID_FIELD", "k", "is 0"));
  EXPECT_TRUE(
      Refuses(CheckConfig({{0, 16, 16}}), "INVALID_FIELD", "tile.m", "is 0"));
}

TEST(ModelTest, ExplainsWhichResourceLimits) {
  const auto limit = [](const GemmShape& shape, const Mnk& tile) {
    const Choice choice =
        Rank("mi300x", {shape}, Only({tile}), {.explain = true})
            .value()
            .choices[0];
    const Explanation explanation = choice.explanation.value_or(Explanation());
    double sum = 0;
    for (const Term& part : explanation.breakdown) sum += part.value;
    EXPECT_TRUE(Close(sum, choice.predicted_cycles));
    return explanation.limiting_resource;
  };
  EXPECT_EQ(limit({8192, 8192, 8192}, {256, 256, 64}), Resource::kCompute);
  EXPECT_EQ(limit({1, 8192, 8192}, {16, 32, 256}), Resource::kDram);
  EXPECT_EQ(limit({8192, 8192, 8192}, {32, 32, 64}), Resource::kL2);
}

TEST(ModelTest, GivesEveryLoserAReason) {
  const Ranking ranking = Rank("mi300x", {{16, 57344, 8192}},
                               CandidateSet::Pow2(), {.explain = true})
                              .value();
  ASSERT_EQ(ranking.rejections.size(), 149U);
  std::map<std::string, Rejection> by_tile;
  for (const Rejection& rejection : ranking.rejections) {
    by_tile[ToString(
        CandidateSet::Pow2().configs()[rejection.candidate_index].tile)] =
        rejection;
  }
  // 16x64x256 is faster, but by less than 1%.
  EXPECT_EQ(ToString(ranking.choices[0].config.tile), "16x256x64");
  EXPECT_EQ(by_tile["16x64x256"].reason, "LOST_TIE");
  EXPECT_LT(by_tile["16x64x256"].predicted_cycles.value_or(1e30),
            ranking.choices[0].predicted_cycles);
  EXPECT_EQ(by_tile["256x256x64"].reason, "SLOWER");
  EXPECT_EQ(by_tile["256x256x128"].message,
            "needs 131072 bytes of LDS, and the device has 65536");
}

}  // namespace
}  // namespace tileplan::origami
