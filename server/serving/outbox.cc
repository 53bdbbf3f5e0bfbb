#include "server/serving/outbox.h"

#include <utility>
#include <vector>

namespace tileplan {

int64_t Outbox::Add(const void* content, int64_t bytes, Clock::time_point now,
                    std::function<void()> drop) {
  std::vector<std::function<void()>> dropped;
  std::unique_lock lock(mutex_);
  const int64_t number = ++last_number_;
  replies_[number] = {content, bytes, now, std::move(drop)};
  if (reader_counts_[content]++ == 0) bytes_ += bytes;
  while (replies_.size() > 1 &&
         (bytes_ > max_bytes_ ||
          (std::ssize(replies_) > kMaxStaleCalls &&
           now - replies_.begin()->second.added > kStaleAge)))
    dropped.push_back(Take(replies_.begin()));
  dropped_count_ += std::ssize(dropped);
  lock.unlock();
  for (const auto& each : dropped) each();
  return number;
}

void Outbox::Remove(int64_t number) {
  std::function<void()> unused;  // Outlives the lock, as it may own the call.
  const std::lock_guard lock(mutex_);
  if (const auto found = replies_.find(number); found != replies_.end())
    unused = Take(found);
}

std::function<void()> Outbox::Take(std::map<int64_t, Reply>::iterator reply) {
  Reply taken = std::move(reply->second);
  replies_.erase(reply);
  if (--reader_counts_[taken.content] == 0) {
    reader_counts_.erase(taken.content);
    bytes_ -= taken.bytes;
  }
  return std::move(taken.drop);
}

int64_t Outbox::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

int64_t Outbox::dropped_count() const {
  const std::lock_guard lock(mutex_);
  return dropped_count_;
}

}  // namespace tileplan
