#include "server/serving/worker_pool.h"

#include <atomic>
#include <latch>

#include "tests/support/checks.h"

namespace tileplan::testing {
namespace {

TEST(WorkerPoolTest, RefusesExcessAndFinishesWhatItAccepted) {
  std::latch started(1);
  std::latch released(1);
  std::atomic<int> finished = 0;
  {
    WorkerPool pool(1, 2);
    EXPECT_TRUE(pool.Submit([&] {
                      started.count_down();
                      released.wait();
                    })
                    .ok());
    started.wait();
    EXPECT_TRUE(pool.Submit([&] { ++finished; }).ok());
    EXPECT_TRUE(pool.Submit([&] { ++finished; }).ok());
    EXPECT_TRUE(Refuses(pool.Submit([&] { ++finished; }), "OVERLOADED", "",
                        "try again"));
    released.count_down();
  }
  EXPECT_EQ(finished, 2);
}

}  // namespace
}  // namespace tileplan::testing
