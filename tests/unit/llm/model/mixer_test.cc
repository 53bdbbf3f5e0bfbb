#include "server/llm/model/mixer.h"

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/models.h"

namespace tileplan::llm {
namespace {

using Kind = Mixer::Kind;
// A kind, its number of layers and its span.
using Census = std::vector<std::tuple<Kind, int64_t, int64_t>>;

Census CensusOf(const Model& model) {
  Census census;
  Layers seen;
  for (const Mixer& mixer : model.mixers) {
    EXPECT_TRUE((seen & mixer.layers).none());
    seen |= mixer.layers;
    census.emplace_back(mixer.kind, CountOf(mixer.layers), mixer.span_tokens);
  }
  std::ranges::sort(census);
  return census;
}

TEST(MixerTest, EachFamilySaysWhatItsLayersAre) {
  const std::pair<const char*, Census> cases[] = {
      {"llama-3.1-70b", {{Kind::kFull, 80, 0}}},
      {"qwen2.5-72b-awq", {{Kind::kFull, 80, 0}}},
      {"gemma-3-27b", {{Kind::kFull, 10, 0}, {Kind::kWindowed, 52, 1024}}},
      {"gemma-4-26b-a4b", {{Kind::kFull, 5, 0}, {Kind::kWindowed, 25, 1024}}},
      {"gpt-oss-120b", {{Kind::kFull, 18, 0}, {Kind::kWindowed, 18, 128}}},
      {"llama-4-maverick", {{Kind::kFull, 12, 0}, {Kind::kChunked, 36, 8192}}},
      {"deepseek-v3", {{Kind::kLatent, 61, 0}}},
      {"glm-5.3-fp8", {{Kind::kSparse, 21, 2048}, {Kind::kSparse, 57, 2048}}},
      {"deepseek-v4-flash",
       {{Kind::kCompressed, 2, 128},
        {Kind::kCompressed, 20, 128},
        {Kind::kCompressed, 21, 128}}},
      {"qwen3.5-35b-a3b", {{Kind::kFull, 10, 0}, {Kind::kLinear, 30, 0}}},
      {"nemotron-3-super", {{Kind::kFull, 8, 0}, {Kind::kStateSpace, 40, 0}}},
  };
  for (const auto& [name, want] : cases) {
    EXPECT_EQ(CensusOf(testing::ModelNamed(name)), want) << name;
  }
}

TEST(MixerTest, AWindowFollowsTheConfig) {
  const std::pair<const char*, Census> cases[] = {
      {R"("mistral", "sliding_window": 512)", {{Kind::kWindowed, 4, 512}}},
      {R"("mistral")", {{Kind::kWindowed, 4, 4096}}},
      {R"("phi3")", {{Kind::kFull, 4, 0}}},
      {R"("qwen2_moe", "use_sliding_window": true, "max_window_layers": 2)",
       {{Kind::kFull, 3, 0}, {Kind::kWindowed, 1, 4096}}},
      {R"("qwen3_moe", "use_sliding_window": true)",
       {{Kind::kWindowed, 4, 4096}}},
      {R"("mistral", "sliding_window": null)", {{Kind::kFull, 4, 0}}},
      {R"("mistral", "sliding_window": 0)", {{Kind::kFull, 4, 0}}},
      {R"("mistral", "sliding_window": 512, "layer_types": ["full_attention", "sliding_attention"])",
       {{Kind::kFull, 3, 0}, {Kind::kWindowed, 1, 512}}},
      {R"("qwen2", "sliding_window": 512)", {{Kind::kFull, 4, 0}}},
      {R"("qwen2", "use_sliding_window": true, "max_window_layers": 1)",
       {{Kind::kFull, 1, 0}, {Kind::kWindowed, 3, 4096}}},
      {R"("qwen2", "use_sliding_window": true, "max_window_layers": 0)",
       {{Kind::kWindowed, 4, 4096}}},
  };
  for (const auto& [keys, want] : cases) {
    const std::string config = absl::StrCat(
        R"({"num_hidden_layers": 4, "hidden_size": 64, "vocab_size": 64,
        "num_attention_heads": 2, "intermediate_size": 64, "model_type": )",
        keys, "}");
    EXPECT_EQ(CensusOf(testing::ModelFrom(config)), want) << keys;
  }
}

TEST(MixerTest, KvHeadsAreCutUntilEachRankHasOne) {
  const Mixer mixer = testing::ModelNamed("llama-3.1-70b").mixers[0];
  EXPECT_EQ(CacheOf(mixer, 1, {}).token_bytes, 8 * 2 * 128 * 2);
  EXPECT_EQ(CacheOf(mixer, 8, {}).token_bytes, 2 * 128 * 2);
  EXPECT_EQ(CacheOf(mixer, 16, {.fp8 = true}).token_bytes, 2 * 128);
}

TEST(MixerTest, ALatentCacheAndItsIndexAreWholeOnEveryRank) {
  const Mixer mixer = testing::ModelNamed("glm-5.3-fp8").mixers.back();
  EXPECT_EQ(CacheOf(mixer, 8, {}).token_bytes, (512 + 64) * 2);
  EXPECT_EQ(CacheOf(mixer, 8, {}).index_bytes, 128 + 4);
  EXPECT_EQ(CacheOf(mixer, 8, {.fp8 = true}).token_bytes, 576);
  EXPECT_EQ(
      CacheOf(mixer, 8, {.fp8 = true, .scaled_latents = true}).token_bytes,
      656);
}

TEST(MixerTest, AStateGrowsWithNoToken) {
  // 32 heads of 128 x 128 floats, and 3 earlier inputs of 8192 channels.
  const Mixer mixer = testing::ModelNamed("qwen3.5-35b-a3b").mixers.back();
  EXPECT_EQ(CacheOf(mixer, 1, {}).token_bytes, 0);
  EXPECT_EQ(CacheOf(mixer, 1, {}).state_bytes, 2097152 + 49152);
  EXPECT_EQ(CacheOf(mixer, 2, {}).state_bytes, 1048576 + 24576);
}

}  // namespace
}  // namespace tileplan::llm
