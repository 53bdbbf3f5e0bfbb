#ifndef TILEPLAN_SERVER_SERVING_WORKER_POOL_H_
#define TILEPLAN_SERVER_SERVING_WORKER_POOL_H_

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "server/base/work_budget.h"

namespace tileplan {

// Runs costly work, in order, away from the threads that serve the network.
// Thread-safe. The destructor first runs every task.
class WorkerPool final : public Helpers {
 public:
  // Threads start as they are needed.
  explicit WorkerPool(int64_t thread_count) : thread_count_(thread_count) {}
  ~WorkerPool() override;

  void Submit(std::function<void()> task);

  // Takes only threads that no task is waiting for.
  void Share(int64_t most, absl::FunctionRef<void()> work) override;

  int64_t busy_count() const;

 private:
  void Push(std::function<void()> task);
  void Work();

  const int64_t thread_count_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  int64_t busy_count_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_SERVING_WORKER_POOL_H_
