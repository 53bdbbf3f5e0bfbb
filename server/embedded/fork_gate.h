#ifndef TILEPLAN_SERVER_EMBEDDED_FORK_GATE_H_
#define TILEPLAN_SERVER_EMBEDDED_FORK_GATE_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace tileplan::embedded {

// Lets a fork wait until no other thread holds a lock of ours, since a child
// would inherit it held. Threads that compute are inside the gate, and step out
// wherever they hold none.
class ForkGate {
 public:
  void Enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return fork_count_ == 0; });
    ++inside_count_;
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    if (--inside_count_ == 0) changed_.notify_all();
  }

  void YieldToForks() {
    if (fork_count_ == 0) return;
    Leave();
    Enter();
  }

  // Returns once nobody is inside. Nobody then enters until Open.
  void Close() {
    std::unique_lock lock(mutex_);
    ++fork_count_;
    changed_.wait(lock, [this] { return inside_count_ == 0; });
  }

  void Open() {
    const std::lock_guard lock(mutex_);
    if (fork_count_ > 0) --fork_count_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int64_t> fork_count_ = 0;
  int64_t inside_count_ = 0;
};

}  // namespace tileplan::embedded

#endif  // TILEPLAN_SERVER_EMBEDDED_FORK_GATE_H_
