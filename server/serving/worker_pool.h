#ifndef TILEPLAN_SERVER_SERVING_WORKER_POOL_H_
#define TILEPLAN_SERVER_SERVING_WORKER_POOL_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/status.h"

namespace tileplan {

// Runs costly calls, in order, away from the threads that serve the network.
// Thread-safe. The destructor first runs every task that was accepted.
class WorkerPool {
 public:
  WorkerPool(size_t thread_count, size_t max_waiting);
  ~WorkerPool();

  // Fails at once with OVERLOADED if `max_waiting` tasks are waiting.
  absl::Status Submit(std::function<void()> task);

 private:
  void Work();

  const size_t max_waiting_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_SERVING_WORKER_POOL_H_
