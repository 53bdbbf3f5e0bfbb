#ifndef TILEPLAN_SERVER_GEMM_BY_FORMAT_H_
#define TILEPLAN_SERVER_GEMM_BY_FORMAT_H_

#include <utility>
#include <vector>

#include "server/gemm/problem.h"

namespace tileplan {

// What a selector has made ready for the last few formats. A batch goes back
// and forth among them, and a cache that all requests share is slow to ask.
template <typename Value>
class ByFormat {
 public:
  // Null if it has none. A pointer from either method lasts until the next Add.
  Value* Find(const GemmFormat& format) {
    for (auto& [known, value] : entries_) {
      if (known == format) return &value;
    }
    return nullptr;
  }

  Value* Add(const GemmFormat& format, Value value) {
    constexpr size_t kMostFormats = 4;
    if (entries_.size() == kMostFormats) entries_.erase(entries_.begin());
    return &entries_.emplace_back(format, std::move(value)).second;
  }

 private:
  std::vector<std::pair<GemmFormat, Value>> entries_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_BY_FORMAT_H_
