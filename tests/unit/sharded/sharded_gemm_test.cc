#include "server/sharded/sharded_gemm.h"

#include "tests/support/checks.h"

namespace tileplan::testing {
namespace {

using enum GemmSplit;
using enum UnevenPolicy;

TEST(ShardedGemmTest, ScoresThePaddedShape) {
  const ShardedGemm gemm =
      ShardGemm({{{32, 8192, 29568}}, 8, kK, kPad, 128}).value();
  ASSERT_EQ(gemm.local_problems.size(), 1U);
  EXPECT_EQ(gemm.local_problems[0].shape.k, 3712);
  EXPECT_EQ(gemm.padded_size, 29696);
  EXPECT_EQ(gemm.shards[7].offset, 7 * 3712);
  EXPECT_EQ(gemm.shards[7].pad_width, 128);
  EXPECT_EQ(gemm.collective, Collective::kAllReduce);
  EXPECT_EQ(gemm.collective_bytes, 32 * 8192 * 2);
}

TEST(ShardedGemmTest, AnEmptyChunkHasNoGemm) {
  const ShardedGemm gemm = ShardGemm({{{1, 5, 64}}, 4, kN, kChunk}).value();
  ASSERT_EQ(gemm.local_problems.size(), 2U);
  EXPECT_EQ(gemm.local_problems[1].shape.n, 1);
  EXPECT_EQ(gemm.shards[1].local_index, 0U);
  EXPECT_EQ(gemm.shards[2].local_index, 1U);
  EXPECT_EQ(gemm.shards[3].local_index, std::nullopt);
  EXPECT_EQ(gemm.collective, Collective::kAllGather);
  EXPECT_EQ(ShardGemm({{{1, 5, 64}}, 1}).value().collective, Collective::kNone);
}

TEST(ShardedGemmTest, NeverCutsAScaleBlock) {
  const Problem mxfp4 = {{32, 2880, 2880}, {.b = {DataType::kF4}}};
  EXPECT_TRUE(Refuses(ShardGemm({mxfp4, 8, kK}).status(), "UNEVEN_SPLIT",
                      "problem.k", "alignment to 32"));
  EXPECT_TRUE(ShardGemm({mxfp4, 8, kK, kPad, 32}).ok());
  EXPECT_TRUE(ShardGemm({mxfp4, 8, kN}).ok());

  Problem scaled = {
      {32, 1536, 4096},
      {.a = {DataType::kF8}, .b = {DataType::kF8}, .scale_block_k = 128}};
  EXPECT_TRUE(Refuses(ShardGemm({scaled, 8, kN}).status(), "UNEVEN_SPLIT",
                      "problem.n", "alignment to 128"));
  scaled.format.scale_block_n = 1;
  EXPECT_TRUE(ShardGemm({scaled, 8, kN}).ok());
  scaled.format = {.b = {DataType::kI4}, .scale_block_k = 128};
  EXPECT_TRUE(ShardGemm({scaled, 8, kN}).ok());
}

}  // namespace
}  // namespace tileplan::testing
