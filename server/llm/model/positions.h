// How long a sequence a model takes, and how its rotary embedding gets there.

#ifndef TILEPLAN_SERVER_LLM_MODEL_POSITIONS_H_
#define TILEPLAN_SERVER_LLM_MODEL_POSITIONS_H_

#include <cstdint>

#include "server/llm/config/config_reader.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxPositions = int64_t{1} << 32;

struct Positions {
  // Engines differ in which of these they take to lengthen `count`.
  enum class Scaling : uint8_t {
    kNone,       // Or one that `count` allows for, as Llama 3's.
    kStretched,  // Linear, dynamic and the like.
    kYarn,
    kLongRope,
  };

  // `base` times `factor`.
  int64_t Scaled(int64_t base) const;

  // The rows of a table of rotary embeddings.
  int64_t TableRows() const;

  int64_t count = 0;
  Scaling scaling = Scaling::kNone;
  double factor = 1;
  int64_t original_count = 0;  // Before scaling. 0 if the config gives none.
  double rotary_share = 1;     // Of a head.
};

// Sines and cosines for every position, which each rank holds whole.
struct RotaryTable {
  bool operator==(const RotaryTable&) const = default;

  int64_t row_count = 0;
  int64_t size = 0;
};

// `usual` holds what the family's config class supplies.
Positions ReadPositions(const ConfigReader& config, Positions usual);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_POSITIONS_H_
