#include "server/serving/outbox.h"

#include <vector>

#include "gtest/gtest.h"

namespace tileplan {
namespace {

TEST(OutboxTest, TheOldestMakeWayAndSharedContentCountsOnce) {
  Outbox outbox(100);
  const char contents[3] = {};
  std::vector<int> dropped;
  const auto add = [&](int name, int content, int64_t bytes) {
    return outbox.Add(&contents[content], bytes, {},
                      [&dropped, name] { dropped.push_back(name); });
  };
  const int64_t first = add(1, 0, 60);
  add(2, 0, 60);
  const int64_t third = add(3, 1, 40);
  EXPECT_TRUE(dropped.empty());
  add(4, 2, 10);
  EXPECT_EQ(dropped, (std::vector{1, 2}));
  outbox.Remove(first);
  outbox.Remove(third);
  EXPECT_EQ(outbox.bytes(), 10);
  EXPECT_EQ(outbox.dropped_count(), 2);
}

TEST(OutboxTest, AFleetHasAMomentToReadOneAnswer) {
  Outbox outbox(100);
  const Outbox::Clock::time_point start;
  for (int i = 0; i < 2 * Outbox::kMaxStaleCalls; ++i)
    outbox.Add(&outbox, 1, start, [] {});
  EXPECT_EQ(outbox.dropped_count(), 0);
  outbox.Add(&outbox, 1, start + 2 * Outbox::kStaleAge, [] {});
  EXPECT_EQ(outbox.dropped_count(), Outbox::kMaxStaleCalls + 1);
}

}  // namespace
}  // namespace tileplan
