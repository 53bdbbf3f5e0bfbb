#include "server/llm/quant/dialects/dialects.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/llm/quant/read_quantization.h"
#include "tests/support/checks.h"

namespace tileplan::llm {
namespace {

absl::StatusOr<Quantization> ReadSection(absl::string_view json) {
  WorkBudget budget(INT64_MAX);
  return ReadQuantization(ConfigReader("section", json), StoredType::kFp16,
                          budget);
}

TEST(DialectsTest, EachGivesItsFormat) {
  const std::pair<const char*, Format> cases[] = {
      {R"({"quant_method": "FP8"})", Fp8(Scaling::kTensor)},
      {R"({"quant_method": "fp8", "weight_block_size": [64, 128]})",
       BlockFp8(64, 128)},
      {R"({"quant_method": "fbgemm_fp8"})", Fp8(Scaling::kChannel)},
      {R"({"quant_method": "awq", "bits": 4})",
       {StoredType::kInt4, StoredType::kFp16, Scaling::kGroup, 0, 128, true}},
      {R"({"quant_method": "gptq", "bits": 8, "group_size": -1})",
       {StoredType::kInt8, StoredType::kFp16, Scaling::kChannel}},
      {R"({"quant_algo": "FP8_PB_WO"})", BlockFp8(128, 128)},
      {R"({"quant_method": "compressed_tensors", "config_groups": {"g": {
           "weights": {"type": "float", "num_bits": 8, "strategy": "channel"}}}})",
       {StoredType::kFp8, StoredType::kFp16, Scaling::kChannel}},
  };
  for (const auto& [json, want] : cases) {
    EXPECT_EQ(ReadSection(json).value().format, want) << json;
  }
}

TEST(DialectsTest, Mxfp4IsForTheExpertsAlone) {
  const Quantization read = ReadSection(R"({"quant_method": "mxfp4"})").value();
  EXPECT_EQ(read.format, std::nullopt);
  EXPECT_EQ(read.expert_format, Mxfp4(StoredType::kFp16));
}

TEST(DialectsTest, AListNamesWholePartsOfAPath) {
  const Quantization read =
      ReadSection(
          R"({"quant_method": "fp8", "ignore": ["gate", "re:.*o_proj"]})")
          .value();
  EXPECT_TRUE(read.ignored.First("model.layers.0.mlp.gate").has_value());
  EXPECT_TRUE(
      read.ignored.First("model.layers.0.self_attn.o_proj").has_value());
  EXPECT_FALSE(read.ignored.First("model.layers.0.mlp.gate_proj").has_value());
}

TEST(DialectsTest, AnUnknownOneIsRefusedWithAllThatAreKnown) {
  const absl::Status status =
      ReadSection(R"({"quant_method": "hqq"})").status();
  for (const Dialect& dialect : kDialects) {
    EXPECT_TRUE(testing::Refuses(status, "INVALID_FIELD",
                                 "section.quant_method",
                                 std::string(dialect.method)));
  }
}

}  // namespace
}  // namespace tileplan::llm
