#include "server/llm/engine/ranks.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/models.h"

namespace tileplan::llm {
namespace {

TEST(RanksTest, OnlyVllmsReplicasShareTheirExperts) {
  const Model model = testing::ModelNamed("mixtral-8x7b");
  const Layout layout = {.tensor_parallel = 2, .data_parallel = 4};
  const Deployment vllm = testing::Deploy(Vllm(), "mi300x", layout);
  const Deployment sglang = testing::Deploy(Sglang(), "mi300x", layout);
  EXPECT_EQ(Ranks(model, vllm).WaysOf(Role::kExpertUp), 8);
  EXPECT_EQ(Ranks(model, vllm).TokenGroupCount(Role::kExpertUp), 1);
  EXPECT_EQ(Ranks(model, sglang).WaysOf(Role::kExpertUp), 2);
  EXPECT_EQ(Ranks(model, sglang).TokenGroupCount(Role::kExpertUp), 4);
}

TEST(RanksTest, SpareLayersAreDealtBackwards) {
  const Model model = testing::ModelNamed("deepseek-v3");  // 61 layers.
  const auto counts = [&](const EngineRules& engine) {
    const Deployment deployment =
        testing::Deploy(engine, "mi300x", {.pipeline_parallel = 4});
    std::vector<int64_t> layers;
    for (const Stage& stage : Ranks(model, deployment).Stages())
      layers.push_back(stage.layer_count);
    return layers;
  };
  EXPECT_THAT(counts(Vllm()), ::testing::ElementsAre(15, 15, 16, 15));
  EXPECT_THAT(counts(Sglang()), ::testing::ElementsAre(15, 15, 15, 16));
}

TEST(RanksTest, EveryExpertOfAStageIsOnOneRank) {
  const Model model = testing::ModelNamed("deepseek-v3");
  for (int64_t tp = 1; tp <= 7; ++tp) {
    for (int64_t dp = 1; dp <= 5; ++dp) {
      const Deployment deployment =
          testing::Deploy(Vllm(), "mi300x", {tp, 2, dp, true});
      const Ranks ranks(model, deployment);
      int64_t held[2] = {};
      for (int64_t rank = 0; rank < ranks.layout.GpuCount(); ++rank) {
        held[ranks.StageOf(rank)] += ranks.ExpertsOn(rank);
      }
      EXPECT_THAT(held, ::testing::Each(256)) << ToString(ranks.layout);
    }
  }
}

TEST(RanksTest, ASharedExpertIsWholeUnderSequenceParallelism) {
  const Deployment deployment =
      testing::Deploy(Vllm(), "mi300x", {4, 1, 2, true});
  const Model listed = testing::ModelNamed("deepseek-v3");
  const Model other = testing::ModelNamed("deepseek-v4-flash");  // On ROCm.
  EXPECT_EQ(Ranks(listed, deployment).WaysOf(Role::kSharedExpert), 1);
  EXPECT_EQ(Ranks(other, deployment).WaysOf(Role::kSharedExpert), 4);
}

}  // namespace
}  // namespace tileplan::llm
