#include <vector>

#include "gtest/gtest.h"
#include "server/llm/engine/ranks.h"
#include "tests/support/models.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kTwentyGib = int64_t{20} << 30;

Capacity Divided(const Model& model, const Deployment& deployment,
                 int64_t bytes, int64_t sequence_tokens = 131072) {
  const Ranks ranks(model, deployment);
  const std::vector<int64_t> stage_bytes = {bytes};
  return deployment.engine->memory.new_cache_planner(ranks)->Divide(
      stage_bytes, {sequence_tokens}, {});
}

// What vLLM 0.35.0's own planner made of these bytes.
TEST(BlockPlannerTest, GivesVllmsTokens) {
  constexpr struct {
    const char* model;
    const char* device;
    int64_t tp, bytes, want_need, want_blocks, want_tokens;
  } kCases[] = {
      {"llama-3.1-70b", "mi300x", 8, kTwentyGib, 8192, 32768, 524288},
      {"gemma-3-27b", "h100", 1, 23290445824, 2048 + 6 * 273, 4442, 157954},
      {"gemma-4-26b-a4b", "mi300x", 1, kTwentyGib, 1024 + 5 * 529, 8192,
       292652},
      {"gpt-oss-120b", "mi300x", 1, kTwentyGib, 2048 + 515, 9102, 465476},
      {"llama-4-maverick", "mi300x", 8, kTwentyGib, 8192 + 3 * 2560, 218453,
       1803998},
      {"qwen3.5-35b-a3b", "mi300x", 1, kTwentyGib, 121 + 3 * 3, 963, 970941},
      {"nemotron-3-super", "mi300x", 4, kTwentyGib, 64 + 5 * 3, 2520, 4181030},
      {"glm-5.3-fp8", "mi300x", 8, kTwentyGib, 2048, 3622, 231808},
      {"deepseek-v4-flash", "mi300x", 8, kTwentyGib,
       512 + 2 * 515 + 8195 + 4113, 21426, 202768},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.model);
    const Capacity capacity =
        Divided(testing::ModelNamed(c.model),
                testing::Deploy(Vllm(), c.device, {c.tp}), c.bytes);
    EXPECT_EQ(capacity.token_count, c.want_tokens);
    EXPECT_DOUBLE_EQ(
        capacity.concurrency,
        static_cast<double>(c.want_blocks) / static_cast<double>(c.want_need));
    EXPECT_TRUE(capacity.holds_sequence);
  }
}

TEST(BlockPlannerTest, OneBlockIsNeverUsed) {
  Model model = testing::ModelNamed("gemma-3-27b");
  const Deployment deployment = testing::Deploy(Vllm(), "mi300x");
  // With its tower it runs on another backend, whose blocks are longer.
  EXPECT_TRUE(Divided(model, deployment, kTwentyGib, 58944).holds_sequence);
  EXPECT_FALSE(Divided(model, deployment, kTwentyGib, 58945).holds_sequence);
  model.tower.reset();
  EXPECT_TRUE(Divided(model, deployment, kTwentyGib, 59280).holds_sequence);
  EXPECT_FALSE(Divided(model, deployment, kTwentyGib, 59281).holds_sequence);
}

// SGLang 1.0.1's pools, from 0.9 of a nominal card less what it loaded and the
// 100 MiB for images.
int64_t PoolBytes(double card_gib, int64_t loaded_bytes) {
  return static_cast<int64_t>(0.9 * card_gib * 0x1p30) - loaded_bytes -
         (100 << 20);
}

TEST(PoolPlannerTest, GivesStatesNearlyHalf) {
  const Capacity capacity =
      Divided(testing::ModelNamed("qwen3.5-35b-a3b"),
              testing::Deploy(Sglang(), "h200"), PoolBytes(141, 70340803440));
  EXPECT_EQ(capacity.token_count, 1691789);
  EXPECT_EQ(capacity.sequence_count, 96);
}

TEST(PoolPlannerTest, GivesWindowsAPoolOfTheirOwn) {
  const Capacity capacity =
      Divided(testing::ModelNamed("gemma-4-26b-a4b"),
              testing::Deploy(Sglang(), "mi300x"), PoolBytes(192, 52446995442));
  EXPECT_EQ(capacity.token_count, 721520);
  EXPECT_EQ(capacity.window_token_count, 577216);
}

}  // namespace
}  // namespace tileplan::llm
