// Sets of layers, and sizes that ranks share out.
//
// Each side of a weight is a sum of counts that ranks share out, such as heads,
// times what one of them takes. So one description gives the shapes of every
// layout, and also its rules: each such count must divide.

#ifndef TILEPLAN_SERVER_LLM_MODEL_SIZE_H_
#define TILEPLAN_SERVER_LLM_MODEL_SIZE_H_

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

namespace tileplan::llm {

inline constexpr int64_t kMaxLayers = 1024;
inline constexpr int64_t kMaxMtpLayers = 64;

// A set of layers. Those for multi-token prediction follow the model's own.
using Layers = std::bitset<kMaxLayers + kMaxMtpLayers>;

// Layers `first` to `end`, without `end`.
Layers LayerRange(int64_t first, int64_t end);

inline int64_t CountOf(const Layers& layers) {
  return static_cast<int64_t>(layers.count());
}

// A count that ranks share out evenly.
struct Extent {
  enum class Kind : uint8_t { kHeads, kKvHeads, kGroups, kWidth, kVocabulary };

  Kind kind = Kind::kWidth;
  std::string key;  // Its path in the config.
  int64_t count = 1;
  int64_t key_factor = 1;  // `count` is this times the key's value.
  bool copies = false;     // Ranks that outnumber it hold a copy each.
};

// Written as arithmetic: `heads * head_size + 64`.
struct Size {
  struct Part {
    Extent extent;
    int64_t each = 1;
  };

  Size(int64_t whole = 0) : fixed(whole) {}                  // NOLINT
  Size(const Extent& extent) : parts{{.extent = extent}} {}  // NOLINT

  // On one of `ways` ranks; rounded up, if a count does not divide.
  int64_t On(int64_t ways) const;

  int64_t fixed = 0;
  int64_t multiple = 1;  // A rank's size is rounded up to it.
  std::vector<Part> parts;
};

Size operator+(Size a, const Size& b);
Size operator*(Size size, int64_t factor);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_SIZE_H_
