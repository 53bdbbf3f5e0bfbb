#ifndef TILEPLAN_SERVER_DAEMON_TICKER_H_
#define TILEPLAN_SERVER_DAEMON_TICKER_H_

#include <functional>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace tileplan {

// Calls a function five times a second, on a thread of its own, while it lives.
class Ticker {
 public:
  explicit Ticker(std::function<void()> tick)
      : thread_([this, tick = std::move(tick)] {
          while (!stopping_.WaitForNotificationWithTimeout(
              absl::Milliseconds(200)))
            tick();
        }) {}
  ~Ticker() { stopping_.Notify(); }

 private:
  absl::Notification stopping_;
  std::jthread thread_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_TICKER_H_
