#include "server/llm/placement/placement.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/llm/placement/launch.h"
#include "server/llm/placement/violations.h"
#include "tests/support/models.h"

namespace tileplan::llm {
namespace {

TEST(PlacementTest, CountsALlamasCacheAndGivesItsFlags) {
  const Model model = testing::ModelNamed("llama-3.1-70b");
  const Deployment deployment = testing::Deploy(Vllm(), "h100", {4, 2});
  WorkBudget budget(INT64_MAX);
  const Placement placement = Place({model, deployment}, budget).value();
  ASSERT_EQ(placement.memory.rank_groups.size(), 2U);
  // 40 layers of 2 heads, whose keys and values are 128 elements of 2 bytes.
  EXPECT_EQ(placement.memory.rank_groups[1].kv_bytes_per_token, 40960);
  EXPECT_THAT(placement.memory.rank_groups[1].ranks,
              ::testing::ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(LaunchCommandOf(placement.ranks, placement.memory.settings)
                  .nodes[0]
                  .words,
              ::testing::ElementsAre("--tensor-parallel-size", "4",
                                     "--pipeline-parallel-size", "2"));
}

TEST(PlacementTest, AReleaseIsAFewFields) {
  EngineRules next = Vllm();
  next.vllm.utilization = 0.5;
  next.weights.vocabulary_multiple = 1000;
  const Model model = testing::ModelNamed("llama-3.1-70b");
  const Deployment deployment = testing::Deploy(next, "mi300x", {4});
  WorkBudget budget(INT64_MAX);
  const Placement placement = Place({model, deployment}, budget).value();
  const Division division = placement.memory.division.value_or(Division());
  EXPECT_EQ(division.usable_bytes + division.reserved_bytes,
            deployment.device.figures.memory_bytes / 2);
  EXPECT_EQ(placement.weights.back().n, 129000 / 4);
}

TEST(PlacementTest, EnginesShrinkDifferentSidesOfAScaleBlock) {
  const Model model = testing::ModelNamed("qwen3-235b-fp8");  // 1536 / 8 = 192.
  const auto up_format = [&](const EngineRules& engine) {
    const Deployment deployment = testing::Deploy(engine, "mi300x", {8});
    const std::vector<Weight> weights = WholeModelWeights({model, deployment});
    return std::ranges::find(weights, Role::kExpertUp, &Weight::role)->format;
  };
  EXPECT_EQ(up_format(Vllm()), BlockFp8(64, 64));
  EXPECT_EQ(up_format(Sglang()), BlockFp8(64, 128));
}

TEST(PlacementTest, OnlyVllmOnRocmPadsRows) {
  const Model model = testing::ModelNamed("mixtral-8x7b");
  const auto padding_bytes = [&](const EngineRules& engine,
                                 const char* profile) {
    const Deployment deployment = testing::Deploy(engine, profile);
    WorkBudget budget(INT64_MAX);
    return PlanMemory({model, deployment}, budget).value().padding_bytes;
  };
  // 256 bytes on each row of 8 experts in 32 layers.
  EXPECT_EQ(padding_bytes(Vllm(), "mi300x"),
            int64_t{256} * (28672 + 4096) * 8 * 32);
  EXPECT_EQ(padding_bytes(Vllm(), "h100"), 0);
  EXPECT_EQ(padding_bytes(Sglang(), "mi300x"), 0);
}

TEST(PlacementTest, AWayOutThatIsCalledLegalIs) {
  const Model model = testing::ModelNamed("phi-4");  // 10 KV heads.
  Deployment deployment = testing::Deploy(Sglang(), "mi300x", {4});
  WorkBudget budget(INT64_MAX);
  const std::vector<Violation> violations =
      FindViolations({model, deployment}, budget).value();
  ASSERT_EQ(violations.size(), 1U);
  EXPECT_EQ(violations[0].rule, Rule::kKvHeads);
  ASSERT_FALSE(violations[0].ways_out.empty());
  for (const WayOut& way : violations[0].ways_out) {
    deployment.layout = way.layout;
    EXPECT_EQ(FindBreaches({model, deployment}).empty(), way.legal)
        << way.description;
  }
}

}  // namespace
}  // namespace tileplan::llm
