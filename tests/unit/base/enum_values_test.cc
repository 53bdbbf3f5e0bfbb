#include "server/base/enum_values.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace tileplan {
namespace {

enum class Suit : uint8_t { kClubs, kHearts, kSpades };
enum Gapped : int { kFirst, kAfterGap = 7 };

struct SuitRow {
  Suit suit;
};

TEST(EnumValuesTest, VisitsEachEnumeratorAndNothingElse) {
  std::vector<int> seen;
  AllEnumerators<Gapped>([&](Gapped value) {
    seen.push_back(value);
    return true;
  });
  EXPECT_THAT(seen, ::testing::ElementsAre(0, 7));
}

TEST(EnumValuesTest, FindsAMissingOrMisplacedRow) {
  constexpr SuitRow kWhole[] = {
      {Suit::kClubs}, {Suit::kHearts}, {Suit::kSpades}};
  constexpr SuitRow kShort[] = {{Suit::kClubs}, {Suit::kHearts}};
  constexpr SuitRow kSwapped[] = {
      {Suit::kClubs}, {Suit::kSpades}, {Suit::kHearts}};
  EXPECT_TRUE(HasRowForEach(kWhole, &SuitRow::suit));
  EXPECT_FALSE(HasRowForEach<Suit>(kShort));
  EXPECT_FALSE(HasRowForEach(kSwapped, &SuitRow::suit));
}

}  // namespace
}  // namespace tileplan
