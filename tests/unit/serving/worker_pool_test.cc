#include "server/serving/worker_pool.h"

#include <atomic>
#include <latch>
#include <vector>

#include "tests/support/checks.h"
#include "tests/support/property.h"

namespace tileplan::testing {
namespace {

TEST(WorkerPoolTest, FinishesWhatItAccepted) {
  std::atomic<int> finished = 0;
  {
    WorkerPool pool(2);
    for (int i = 0; i < 100; ++i) pool.Submit([&] { ++finished; });
  }
  EXPECT_EQ(finished, 100);
}

TEST(WorkerPoolTest, SharesWorkWithIdleThreads) {
  WorkerPool pool(3);
  std::latch all_in(3);
  std::atomic<int> count = 0;
  pool.Share(2, [&] {
    ++count;
    all_in.arrive_and_wait();
  });
  EXPECT_EQ(count, 3);
}

TEST(WorkerPoolTest, DoesNotWaitForABusyThread) {
  std::latch released(1);
  WorkerPool pool(1);
  pool.Submit([&] { released.wait(); });
  int count = 0;
  pool.Share(1, [&] { ++count; });
  released.count_down();
  EXPECT_EQ(count, 1);
}

TEST(WorkerPoolTest, SharedPartsSpendAsTheyWouldInTurn) {
  WorkerPool pool(3);
  CheckProperty(300, [&] {
    std::vector<int64_t> costs(Between(0, 12));
    for (int64_t& cost : costs) cost = Between(0, 20);
    const bool stops = OneOf({false, true});
    const auto run = [&](Helpers* helpers) {
      WorkBudget budget(80, nullptr, helpers);
      std::vector<absl::Status> outcomes(costs.size());
      const absl::Status status = budget.ForEachPart(
          std::ssize(costs), [&](int64_t part, WorkBudget& own) {
            outcomes[part] = own.Spend(costs[part], "it");
            return stops ? outcomes[part] : absl::OkStatus();
          });
      if (!status.ok()) outcomes = {status};
      // This one's message says what is left.
      outcomes.push_back(budget.Spend(81, budget.exceeded() ? "more" : "all"));
      return outcomes;
    };
    RC_ASSERT(run(&pool) == run(nullptr));
  });
}

}  // namespace
}  // namespace tileplan::testing
