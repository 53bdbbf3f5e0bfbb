// Accepts connections for gRPC, whose own loop stops for good, in 1.51, the
// first time that it runs out of descriptors.

#ifndef TILEPLAN_SERVER_DAEMON_ACCEPTOR_H_
#define TILEPLAN_SERVER_DAEMON_ACCEPTOR_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace tileplan {

struct ConnectionCounts {
  int64_t open = 0;
  int64_t accepted = 0;
};

// Leaves some descriptors for reloads and for HTTP. When the rest are taken,
// new clients wait in the kernel's queue.
class Acceptor {
 public:
  struct Hooks {
    std::function<void(int listener, int connection)> take;
    std::function<void(bool)> set_full;
  };

  // Calls the hooks from a thread of its own, until Stop.
  void Start(const std::vector<int>& listeners, Hooks hooks);
  void Stop();
  ~Acceptor() { Stop(); }

  ConnectionCounts counts();  // Thread-safe.

 private:
  void Run(const std::vector<int>& listeners, const Hooks& hooks);
  // False if it stopped for lack of descriptors or memory.
  bool AcceptWaiting(int listener, const Hooks& hooks);

  int stop_fd_ = -1;
  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  // gRPC does not say when it closes one, but the descriptor's inode shows it.
  std::map<int, ino_t> connections_;
  int64_t accepted_count_ = 0;
  std::thread thread_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_ACCEPTOR_H_
