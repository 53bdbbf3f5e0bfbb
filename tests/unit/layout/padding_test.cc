#include "server/layout/padding.h"

#include <limits>

#include "tests/support/checks.h"

namespace tileplan::testing {
namespace {

TEST(PaddingTest, PadsAtTheHighEnd) {
  constexpr int64_t kPastDoubles = (int64_t{1} << 53) + 1;
  const struct {
    absl::StatusOr<PadPlan> plan;
    Dims pad_widths, padded_shape;
  } cases[] = {
      {PadToShape({1, 2, 24, 100}, {1, 4, 32, 128}),
       {0, 2, 8, 28},
       {1, 4, 32, 128}},
      {PadDimToSize({1, 1, 24, 128}, -2, 32), {0, 0, 8, 0}, {1, 1, 32, 128}},
      {PadDimToMultiple({1025}, 0, 1024), {1023}, {2048}},
      {PadDimToMultiple({0}, 0, 32), {0}, {0}},
      {PadToTile({}, 32), {}, {}},
      {PadToTile({kPastDoubles}, 32), {31}, {kPastDoubles + 31}},
      {PadToTile({3, 17, 5}, 16), {0, 15, 11}, {3, 32, 16}},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(c.plan.value().pad_widths, c.pad_widths);
    EXPECT_EQ(c.plan.value().padded_shape, c.padded_shape);
  }
}

TEST(PaddingTest, NamesTheFieldAtFault) {
  const struct {
    absl::Status status;
    const char *field, *words;
  } cases[] = {
      {PadToShape({2, 3, 4, 5}, {8, 8}).status(), "target_shape", "rank 2"},
      {PadToShape({2, 5}, {2, 3}).status(), "target_shape.dims[1]",
       "3, smaller than current size 5"},
      {PadDimToSize({1, 100}, -1, 50).status(), "target_size.size",
       "smaller than current size"},
      {PadDimToSize({2, 3, 4, 5}, -5, 5).status(), "target_size.dim",
       "-4 and 3"},
      {PadDimToMultiple({33}, 0, -32).status(), "target_multiple.multiple",
       "-32"},
      {PadToTile({-1}, 32).status(), "shape[0]", "-1"},
      {PadToTile({1}, 0).status(), "target_tile.side", "is 0"},
      {CheckFill(1.5, DataType::kI32), "fill_value", "whole number"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(Refuses(c.status, "INVALID_FIELD", c.field, c.words));
  }
  EXPECT_TRUE(
      Refuses(PadToTile({std::numeric_limits<int64_t>::max()}, 32).status(),
              "OVERFLOW", "shape[0]", "64 bits"));
}

}  // namespace
}  // namespace tileplan::testing
