#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/llm/engine/catalog/catalog.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/model/families/families.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"

namespace tileplan::llm {
namespace {

TEST(EngineRulesTest, NameOnlyFamiliesThatExist) {
  for (const EngineRules* engine : {&Vllm(), &Sglang()}) {
    const LayoutRules& rules = engine->layout;
    for (const ModelTypes& list :
         {rules.sequence_parallel, rules.never_split_attention,
          rules.always_cut_tower, engine->holdings.embedding_on_every_stage,
          engine->holdings.head_on_every_stage,
          engine->holdings.whole_embedding, engine->holdings.whole_tower,
          engine->holdings.no_tower, engine->holdings.tower_on_every_stage,
          rules.wide_experts}) {
      for (const absl::string_view type : list.types) {
        EXPECT_EQ(std::ranges::count(kFamilies, type, &Family::type), 1)
            << type;
      }
    }
  }
}

Backend ExpertsBackend(const Deployment& deployment, const GemmKind& gemm) {
  const Model model = testing::ModelNamed("mixtral-8x7b");
  return deployment.Platform().expert_backend({model, deployment}, gemm);
}

TEST(EngineRulesTest, ChooseABackendByEngineAndArchitecture) {
  const GemmKind plain = {Unquantized(StoredType::kBf16)};
  const GemmKind narrow = {Mxfp4(StoredType::kBf16)};
  using testing::Deploy;
  EXPECT_EQ(ExpertsBackend(Deploy(Vllm(), "mi300x"), narrow),
            Backend::kTritonMxfp4Moe);
  EXPECT_EQ(ExpertsBackend(Deploy(Vllm(), "h100"), narrow),
            Backend::kWeightOnlyMoe);
  EXPECT_EQ(ExpertsBackend(Deploy(Vllm(), "h100"), plain),
            Backend::kFlashInferMoe);
  EXPECT_EQ(ExpertsBackend(Deploy(Vllm(), "a100"), plain), Backend::kTritonMoe);
  EXPECT_EQ(ExpertsBackend(Deploy(Sglang(), "h100"), plain),
            Backend::kTritonMoe);
}

TEST(EngineRulesTest, AiterTakesNoShrunkBlocks) {
  Deployment deployment = testing::Deploy(Sglang(), "mi300x");
  deployment.aiter = true;
  GemmKind gemm = {.format = BlockFp8(64, 64)};
  EXPECT_EQ(ExpertsBackend(deployment, gemm), Backend::kAiterMoe);
  gemm.has_shrunk_blocks = true;
  EXPECT_EQ(ExpertsBackend(deployment, gemm), Backend::kTritonMoe);
}

TEST(EngineRulesTest, AVersionTakesTheNewestReleaseThatIsNoNewer) {
  constexpr struct {
    Engine engine;
    const char* version;
    const char* want_release;
    bool want_exact;
  } kCases[] = {
      {Engine::kVllm, "0.35.0", "0.35.0", true},
      {Engine::kVllm, "v0.36", "0.36.0", true},
      {Engine::kVllm, "0.35.0+rocm723", "0.35.0", true},
      {Engine::kVllm, "0.35.1rc2.dev7+gabc", "0.35.0", false},
      {Engine::kVllm, "0.34.9", "0.24.0", false},
      {Engine::kVllm, "0.9.2", "0.24.0", false},  // Numbers, and not text.
      {Engine::kVllm, "1.0.0", "0.36.0", false},
      {Engine::kSglang, "0.5.14.post1", "0.5.14", true},
      {Engine::kSglang, "1.0.0", "0.5.14", false},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.version);
    const EngineRules& rules = *FindRelease(c.engine, c.version).value();
    EXPECT_EQ(rules.release, c.want_release);
    EXPECT_EQ(IsRelease(rules, c.version), c.want_exact);
  }
  EXPECT_EQ(FindRelease(Engine::kVllm, "").value(), &Vllm());
  for (const char* version : {"latest", "35", "0.35.0\n", "0.35.0 $(id)"}) {
    EXPECT_FALSE(FindRelease(Engine::kVllm, version).ok()) << version;
  }
}

TEST(EngineRulesTest, WhatAnEngineCannotDoIsRefusedByItsField) {
  const Model model = testing::ModelNamed("mixtral-8x7b");
  const Layout sized = {
      .tensor_parallel = 4, .expert_parallel = true, .expert_parallel_size = 2};
  EXPECT_TRUE(
      CheckDeployment(model, testing::Deploy(Sglang(), "h100", sized)).ok());
  EXPECT_TRUE(testing::Refuses(
      CheckDeployment(model, testing::Deploy(Vllm(), "h100", sized)),
      "INVALID_FIELD", "expert_parallel_size", "only for SGLang"));
  Deployment with_aiter = testing::Deploy(Vllm(), "h100");
  with_aiter.aiter = true;
  EXPECT_TRUE(testing::Refuses(CheckDeployment(model, with_aiter),
                               "INVALID_FIELD", "aiter", "only on AMD"));
}

}  // namespace
}  // namespace tileplan::llm
