#include "server/serving/worker_pool.h"

#include <algorithm>
#include <memory>
#include <shared_mutex>
#include <utility>

namespace tileplan {

WorkerPool::~WorkerPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  const std::vector<std::jthread> leaving = std::move(threads_);
  lock.unlock();
}

void WorkerPool::Submit(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  Push(std::move(task));
}

void WorkerPool::Share(int64_t most, absl::FunctionRef<void()> work) {
  // Helpers hold the gate while they work. One that comes late finds it closed.
  struct Gate {
    std::shared_mutex mutex;
    bool is_closed = false;
  };
  const auto gate = std::make_shared<Gate>();
  {
    const std::lock_guard lock(mutex_);
    const int64_t idle =
        closing_ ? 0 : thread_count_ - busy_count_ - std::ssize(waiting_);
    for (int64_t i = 0; i < std::min(most, idle); ++i) {
      Push([gate, work] {
        const std::shared_lock inside(gate->mutex);
        if (!gate->is_closed) work();
      });
    }
  }
  work();
  const std::lock_guard all_out(gate->mutex);
  gate->is_closed = true;
}

int64_t WorkerPool::busy_count() const {
  const std::lock_guard lock(mutex_);
  return busy_count_;
}

void WorkerPool::Push(std::function<void()> task) {
  waiting_.push_back(std::move(task));
  if (std::ssize(threads_) <
      std::min(thread_count_, busy_count_ + std::ssize(waiting_))) {
    threads_.emplace_back([this] { Work(); });
  }
  changed_.notify_one();
}

void WorkerPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    std::function<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    ++busy_count_;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    --busy_count_;
  }
}

}  // namespace tileplan
