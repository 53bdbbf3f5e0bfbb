#ifndef TILEPLAN_SERVER_BASE_LRU_CACHE_H_
#define TILEPLAN_SERVER_BASE_LRU_CACHE_H_

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "absl/hash/hash.h"

namespace tileplan {

// Keeps the most recently used values within a byte budget. Thread-safe. An
// evicted value lives on until its last user lets go of it.
template <typename Key, typename Value>
class LruCache {
 public:
  explicit LruCache(int64_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Null on a miss.
  std::shared_ptr<const Value> Find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    recency_.splice(recency_.begin(), recency_, found->second.place);
    return found->second.value;
  }

  // Replaces any value that the key had, unless this one alone is over the
  // budget.
  void Insert(Key key, std::shared_ptr<const Value> value, int64_t bytes) {
    if (bytes > capacity_bytes_) return;
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = entries_.try_emplace(std::move(key));
    if (!is_new) {
      bytes_ -= entry->second.bytes;
      recency_.erase(entry->second.place);
    }
    recency_.push_front(&entry->first);
    entry->second = {std::move(value), bytes, recency_.begin()};
    bytes_ += bytes;
    while (bytes_ > capacity_bytes_) {
      const auto oldest = entries_.find(*recency_.back());
      bytes_ -= oldest->second.bytes;
      entries_.erase(oldest);
      recency_.pop_back();
    }
  }

  int64_t bytes() const {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

  int64_t size() const {
    const std::lock_guard lock(mutex_);
    return std::ssize(entries_);
  }

 private:
  struct Entry {
    std::shared_ptr<const Value> value;
    int64_t bytes = 0;
    typename std::list<const Key*>::iterator place;
  };

  const int64_t capacity_bytes_;
  mutable std::mutex mutex_;
  int64_t bytes_ = 0;
  std::unordered_map<Key, Entry, absl::Hash<Key>> entries_;
  std::list<const Key*> recency_;  // Newest first; points into entries_.
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_LRU_CACHE_H_
