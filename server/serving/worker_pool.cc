#include "server/serving/worker_pool.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"

namespace tileplan {

WorkerPool::WorkerPool(size_t thread_count, size_t max_waiting)
    : max_waiting_(max_waiting) {
  for (size_t i = 0; i < thread_count; ++i) {
    threads_.emplace_back([this] { Work(); });
  }
}

WorkerPool::~WorkerPool() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  changed_.notify_all();
}

absl::Status WorkerPool::Submit(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= max_waiting_) {
    return CallError(Reason::kOverloaded,
                     absl::StrCat("the server has ", waiting_.size(),
                                  " calls waiting; try again shortly"));
  }
  waiting_.push_back(std::move(task));
  changed_.notify_one();
  return absl::OkStatus();
}

void WorkerPool::Work() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const std::function<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace tileplan
