#include "gmock/gmock.h"
#include "gtest/gtest.h"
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
          rules.always_cut_tower}) {
      for (const absl::string_view type : list.types) {
        EXPECT_EQ(std::ranges::count(kFamilies, type, &Family::type), 1)
            << type;
      }
    }
  }
}

TEST(EngineRulesTest, ChooseABackendByVendor) {
  const GemmKind plain = {Unquantized(StoredType::kBf16)};
  const GemmKind narrow = {Mxfp4(StoredType::kBf16)};
  const PlatformRules& rocm = Vllm().On(Arch::kGfx942);
  const PlatformRules& cuda = Vllm().On(Arch::kSm90);
  EXPECT_EQ(rocm.dense_backend(plain), Backend::kHipblaslt);
  EXPECT_EQ(cuda.dense_backend(plain), Backend::kCublas);
  EXPECT_EQ(rocm.expert_backend(narrow), Backend::kTritonMxfp4Moe);
  EXPECT_EQ(cuda.expert_backend(narrow), Backend::kWeightOnlyMoe);
}

TEST(EngineRulesTest, AiterTakesNoShrunkBlocks) {
  GemmKind gemm = {.format = BlockFp8(64, 64), .aiter = true};
  EXPECT_EQ(Sglang().rocm.expert_backend(gemm), Backend::kAiterMoe);
  gemm.has_shrunk_blocks = true;
  EXPECT_EQ(Sglang().rocm.expert_backend(gemm), Backend::kTritonMoe);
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
