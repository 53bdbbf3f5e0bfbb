#include "server/llm/search/search.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/gemm/models/models.h"
#include "tests/support/models.h"

namespace tileplan::llm {
namespace {

Search Searched(const char* name, const EngineRules& engine,
                const SearchOptions& options) {
  WorkBudget budget(INT64_MAX);
  Models models;
  return SearchLayouts(testing::ModelNamed(name),
                       testing::Deploy(engine, "h100"), options, models, budget)
      .value();
}

std::vector<std::string> LayoutNames(const Search& search) {
  std::vector<std::string> names;
  for (const LegalLayout& legal : search.layouts)
    names.push_back(ToString(legal.layout));
  return names;
}

TEST(SearchTest, OffersWhatTheEngineCanDo) {
  using ::testing::UnorderedElementsAre;
  EXPECT_THAT(LayoutNames(Searched("mixtral-8x7b", Vllm(), {2})),
              UnorderedElementsAre("tp 2", "tp 2, EP", "tp 1, dp 2",
                                   "tp 1, dp 2, EP", "tp 1, pp 2"));
  EXPECT_THAT(
      LayoutNames(Searched("mixtral-8x7b", Sglang(), {2})),
      UnorderedElementsAre("tp 2", "tp 2, EP 2", "tp 1, dp 2", "tp 1, pp 2"));
  EXPECT_THAT(LayoutNames(Searched("qwen3.5-35b-a3b", Sglang(), {2})),
              ::testing::Contains("tp 2, attention dp 2"));
}

TEST(SearchTest, TakesTheFewestGpusThatFitAndPutsThoseFirst) {
  // 131 GiB of weights, and 71 GiB usable on each GPU.
  const Search search = Searched("llama-3.1-70b", Vllm(), {});
  EXPECT_EQ(search.gpu_count, 2);
  EXPECT_THAT(LayoutNames(search),
              ::testing::ElementsAre("tp 2", "tp 1, pp 2", "tp 1, dp 2"));
  EXPECT_EQ(search.layouts.back().fits, false);
}

}  // namespace
}  // namespace tileplan::llm
