// Bounds the memory of replies that their callers have not read.

#ifndef TILEPLAN_SERVER_SERVING_OUTBOX_H_
#define TILEPLAN_SERVER_SERVING_OUTBOX_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

namespace tileplan {

// The oldest make way for new ones, so a caller that reads is never refused for
// one that does not. Thread-safe.
class Outbox {
 public:
  using Clock = std::chrono::steady_clock;

  // gRPC holds some kilobytes for each call. More than these may wait only for
  // a moment, as when one answer goes out to a whole fleet.
  static constexpr int64_t kMaxStaleCalls = 1024;
  static constexpr Clock::duration kStaleAge = std::chrono::milliseconds(500);

  explicit Outbox(int64_t max_bytes) : max_bytes_(max_bytes) {}

  // Replies with the same `content` are in memory once. `drop` ends the call,
  // and is run by a later Add, with no lock held. Returns a number above 0.
  int64_t Add(const void* content, int64_t bytes, Clock::time_point now,
              std::function<void()> drop);

  // Once the call is over, whether or not it was dropped.
  void Remove(int64_t number);

  int64_t bytes() const;
  int64_t dropped_count() const;

 private:
  struct Reply {
    const void* content;
    int64_t bytes;
    Clock::time_point added;
    std::function<void()> drop;
  };

  // Needs the lock.
  std::function<void()> Take(std::map<int64_t, Reply>::iterator reply);

  const int64_t max_bytes_;
  mutable std::mutex mutex_;
  std::map<int64_t, Reply> replies_;  // Oldest first.
  std::unordered_map<const void*, int64_t> reader_counts_;
  int64_t last_number_ = 0;
  int64_t bytes_ = 0;
  int64_t dropped_count_ = 0;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_SERVING_OUTBOX_H_
