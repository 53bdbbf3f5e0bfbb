#include "server/llm/quant/format.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace tileplan::llm {
namespace {

TEST(FormatTest, BytesIncludeScalesAndZeroPoints) {
  constexpr int64_t kN = 256;
  constexpr int64_t kK = 1024;
  const struct {
    const char* name;
    Format format;
    int64_t want_bytes;
  } cases[] = {
      {"bf16", Unquantized(StoredType::kBf16), 524288},
      {"one scale is not counted", Fp8(Scaling::kTensor), 262144},
      {"a float for each row", Fp8(Scaling::kChannel), 262144 + 1024},
      {"2 x 8 blocks", BlockFp8(128, 128), 262144 + 64},
      {"blocks round up", BlockFp8(192, 1000), 262144 + 16},
      {"17 bytes for 32 elements", Mxfp4(StoredType::kBf16), 139264},
      {"2048 groups of 16 and 4 bits",
       {StoredType::kInt4, StoredType::kFp16, Scaling::kGroup, 0, 128, true},
       131072 + 5120},
      {"int8 activations keep a float",
       {StoredType::kInt8, StoredType::kInt8, Scaling::kChannel},
       262144 + 1024},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(StoredBytes(c.format, kN, kK), c.want_bytes) << c.name;
  }
}

TEST(FormatTest, TellsW4A4FromW4A16) {
  EXPECT_TRUE(IsWeightOnly(Mxfp4(StoredType::kBf16)));
  EXPECT_FALSE(IsWeightOnly(Mxfp4(StoredType::kMxfp4)));
  EXPECT_FALSE(IsPacked(Mxfp4(StoredType::kBf16)));
}

}  // namespace
}  // namespace tileplan::llm
