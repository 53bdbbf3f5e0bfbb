#include <limits>
#include <memory>

#include "server/base/arithmetic.h"
#include "server/base/data_type.h"
#include "server/base/lru_cache.h"
#include "server/base/portable_math.h"
#include "server/base/work_budget.h"
#include "tests/support/checks.h"

namespace tileplan::testing {
namespace {

constexpr int64_t kMax = std::numeric_limits<int64_t>::max();

TEST(ArithmeticTest, DividesExactlyAtEveryWidth) {
  EXPECT_EQ(CeilDiv(0, 7), 0);
  EXPECT_EQ(CeilDiv(4'294'967'296, 2), 2'147'483'648);
  EXPECT_EQ(CeilDiv(4'294'967'297, 2), 2'147'483'649);
  EXPECT_EQ(CeilDiv(5, int64_t{1} << 32), 1);
  EXPECT_EQ(CeilDiv(kMax, 2), int64_t{1} << 62);
  EXPECT_EQ(Remainder(kMax, 10), 7);
}

TEST(ArithmeticTest, ReportsOverflow) {
  EXPECT_EQ(CheckedProduct(1 << 21, 1 << 21, 1 << 20), int64_t{1} << 62);
  EXPECT_EQ(CheckedProduct(1 << 21, 1 << 21, 1 << 21), std::nullopt);
  EXPECT_EQ(CheckedRoundUp(kMax, 1), kMax);
  EXPECT_EQ(CheckedRoundUp(kMax, 2), std::nullopt);
}

TEST(PortableMathTest, LogAgreesWithTheLibrarys) {
  EXPECT_EQ(PortableLog(1), 0);
  for (double x = 1e-30; x < 1e30; x *= 1.013) {
    ASSERT_NEAR(PortableLog(x), std::log(x), 1e-15 * std::abs(std::log(x)))
        << x;
  }
}

TEST(DataTypeTest, KnowsOtherSpellings) {
  constexpr struct {
    const char* spelling;
    const char* name;
    int bits;
  } kCases[] = {
      {"BF16", "bf16", 16},      {"torch.bfloat16", "bf16", 16},
      {"fp16", "f16", 16},       {"fp8", "f8", 8},
      {"float8_e5m2", "bf8", 8}, {"Float8_e4m3fnuz", "f8_fnuz", 8},
      {"mxfp4", "f4", 4},        {"int4", "i4", 4},
      {"complex64", "c32", 64},  {"complex128", "c64", 128},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.spelling);
    const DataType type = ParseDataType(c.spelling).value();
    EXPECT_EQ(DataTypeName(type), c.name);
    EXPECT_EQ(Bits(type), c.bits);
  }
  EXPECT_TRUE(
      Refuses(ParseDataType("bf17").status(), "INVALID_FIELD", "", "\"bf17\""));
  EXPECT_TRUE(
      Refuses(ParseDataType("").status(), "INVALID_FIELD", "", "unset"));
  EXPECT_FALSE(ParseDataType("torch.").ok());
}

TEST(DataTypeTest, KnowsWhatEachTypeHolds) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(CanHold(DataType::kI8, -128));
  EXPECT_FALSE(CanHold(DataType::kI8, 128));
  EXPECT_FALSE(CanHold(DataType::kI32, 1.5));
  EXPECT_FALSE(CanHold(DataType::kU8, -1));
  EXPECT_FALSE(CanHold(DataType::kI64, 0x1p63));
  EXPECT_TRUE(CanHold(DataType::kF16, -65504));
  EXPECT_FALSE(CanHold(DataType::kF16, 70000));
  EXPECT_TRUE(CanHold(DataType::kBf16, -kInfinity));
  EXPECT_FALSE(CanHold(DataType::kF8, kInfinity));
}

TEST(ErrorTest, BuildsThePathOfANestedField) {
  const absl::Status status = Within(
      "selection", Within(Indexed("candidates", 2), CheckAtLeast("m", 0, 1)));
  EXPECT_EQ(FieldOf(status), "selection.candidates[2].m");
  EXPECT_EQ(status.message(),
            "selection.candidates[2].m is 0; set it to 1 or more");
  EXPECT_EQ(Within("dim", InvalidField("", "is 9")).message(), "dim is 9");
  EXPECT_EQ(Within("x", CallError(Reason::kOverloaded, "busy")).message(),
            "busy");
}

TEST(ErrorTest, QuotesUsersText) {
  EXPECT_EQ(Quoted("a\"\n\x1b"), R"("a\"\n\x1b")");
  EXPECT_EQ(Quoted(std::string(100, 'x')),
            "\"" + std::string(64, 'x') + "...\"");
}

TEST(WorkBudgetTest, ARefusalTakesNothing) {
  WorkBudget budget(10);
  EXPECT_TRUE(budget.Spend(6, "a").ok());
  EXPECT_FALSE(budget.exceeded());
  EXPECT_TRUE(
      Refuses(budget.Spend(5, "b"), "LIMIT_EXCEEDED", "", "has 4 left"));
  EXPECT_TRUE(budget.Spend(4, "c").ok());
  EXPECT_TRUE(budget.exceeded());
}

TEST(LruCacheTest, EvictsTheLeastRecentlyUsed) {
  LruCache<int, int> cache(20);
  cache.Insert(1, std::make_shared<int>(100), 10);
  cache.Insert(2, std::make_shared<int>(200), 10);
  EXPECT_EQ(*cache.Find(1), 100);
  cache.Insert(3, std::make_shared<int>(300), 10);
  EXPECT_EQ(cache.Find(2), nullptr);
  EXPECT_EQ(*cache.Find(1), 100);
  EXPECT_EQ(*cache.Find(3), 300);
  cache.Insert(3, std::make_shared<int>(301), 10);
  EXPECT_EQ(*cache.Find(3), 301);
  EXPECT_EQ(*cache.Find(1), 100);
  cache.Insert(4, std::make_shared<int>(400), 21);
  EXPECT_EQ(cache.Find(4), nullptr);
}

}  // namespace
}  // namespace tileplan::testing
