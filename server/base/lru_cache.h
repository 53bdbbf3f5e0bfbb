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
  explicit LruCache(int64_t capacity_bytes) : free_bytes_(capacity_bytes) {}

  // Null on a miss.
  std::shared_ptr<const Value> Find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    recency_.splice(recency_.begin(), recency_, found->second.place);
    return found->second.value;
  }

  // Replaces any value that the key had.
  void Insert(Key key, std::shared_ptr<const Value> value, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = entries_.try_emplace(std::move(key));
    if (!is_new) {
      free_bytes_ += entry->second.bytes;
      recency_.erase(entry->second.place);
    }
    recency_.push_front(&entry->first);
    entry->second = {std::move(value), bytes, recency_.begin()};
    free_bytes_ -= bytes;
    while (free_bytes_ < 0 && !recency_.empty()) {
      const auto oldest = entries_.find(*recency_.back());
      free_bytes_ += oldest->second.bytes;
      entries_.erase(oldest);
      recency_.pop_back();
    }
  }

 private:
  struct Entry {
    std::shared_ptr<const Value> value;
    int64_t bytes = 0;
    typename std::list<const Key*>::iterator place;
  };

  std::mutex mutex_;
  int64_t free_bytes_;
  std::unordered_map<Key, Entry, absl::Hash<Key>> entries_;
  std::list<const Key*> recency_;  // Newest first; points into entries_.
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_LRU_CACHE_H_
