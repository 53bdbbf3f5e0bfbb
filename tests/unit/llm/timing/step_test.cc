#include "server/llm/timing/step.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/gemm/models/models.h"
#include "tests/support/models.h"

namespace tileplan::llm {
namespace {

Gemm GemmNamed(const Ranks& ranks, const std::string& name) {
  for (const Gemm& gemm : GemmsOf(ranks, WholeModelWeights(ranks))) {
    if (gemm.name == name) return gemm;
  }
  ADD_FAILURE() << "no " << name;
  return {};
}

TEST(GemmsTest, LatentAttentionDecodesWithAGemmForEachHead) {
  const Model model = testing::ModelNamed("deepseek-v3");
  const Deployment deployment = testing::Deploy(Vllm(), "mi300x", {8});
  const Gemm prefill = GemmNamed({model, deployment}, "kv_b_proj");
  EXPECT_EQ(prefill.phase, Phase::kPrefill);
  EXPECT_EQ(prefill.problem.format.b.type, DataType::kF8Fnuz);
  const Gemm keys = GemmNamed({model, deployment}, "kv_b_proj.keys");
  EXPECT_EQ(keys.phase, Phase::kDecode);
  EXPECT_EQ(keys.problem.shape, (GemmShape{.n = 512, .k = 128, .batch = 16}));
  EXPECT_EQ(keys.problem.format.b.type, DataType::kBf16);
}

TEST(GemmsTest, Fp8IsWidenedWhereThereAreNoInstructionsForIt) {
  const Model model = testing::ModelNamed("deepseek-v3");
  const Deployment deployment = testing::Deploy(Vllm(), "mi210", {8});
  const Gemm experts = GemmNamed({model, deployment}, "experts");
  EXPECT_EQ(experts.backend->backend, Backend::kWeightOnlyMoe);
  EXPECT_EQ(experts.problem.format.a.type, DataType::kBf16);
}

TEST(StepTest, IsTheSumOfItsGemmsAndSendsTwoReductionsInALayer) {
  const Model model = testing::ModelNamed("llama-3.1-70b");
  const Deployment deployment = testing::Deploy(Vllm(), "mi300x", {2});
  WorkBudget budget(INT64_MAX);
  Models models;
  Predictor predictor(models, deployment, budget);
  const Placement placement = Place({model, deployment}, budget).value();
  const auto us = [&](const char* name, int64_t m) {
    return predictor.Predict(GemmNamed(placement.ranks, name), m)
        .value()
        ->predicted_us;
  };
  const StepCost cost =
      CostOfStep(placement, Phase::kPrefill, 100, predictor).value();
  // A prompt samples one token.
  const double layer_us = us("qkv_proj", 100) + us("o_proj", 100) +
                          us("gate_up_proj", 100) + us("down_proj", 100);
  EXPECT_DOUBLE_EQ(cost.predicted_gemm_us.value(),
                   80 * layer_us + us("lm_head", 1));
  // 161 reductions, with the embedding's, of two copies each. Then the logits.
  EXPECT_EQ(cost.communicated_bytes,
            2 * (int64_t{161} * 2 * 100 * 8192 + 128256));
}

}  // namespace
}  // namespace tileplan::llm
