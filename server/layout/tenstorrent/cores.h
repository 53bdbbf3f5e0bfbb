// Rectangles of Tensix cores.

#ifndef TILEPLAN_SERVER_LAYOUT_TENSTORRENT_CORES_H_
#define TILEPLAN_SERVER_LAYOUT_TENSTORRENT_CORES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace tileplan::tenstorrent {

// tt-metal's recipes stay within 8x8, even on Blackhole's larger grids.
inline constexpr int64_t kMaxRecipeSide = 8;

struct CoreGrid {
  int64_t x = 0;  // Columns.
  int64_t y = 0;  // Rows.

  int64_t count() const { return x * y; }
  bool FitsIn(const CoreGrid& other) const {
    return x <= other.x && y <= other.y;
  }
};

// "8x7".
std::string ToString(const CoreGrid& grid);

absl::Status CheckGrid(const CoreGrid& grid);

// Rows of eight cores, or one shorter row.
absl::StatusOr<CoreGrid> CoreRange(int64_t core_count,
                                   std::optional<CoreGrid> device_grid);

// The flattest rectangle of exactly `core_count` cores that a recipe may use.
std::optional<CoreGrid> FitCores(int64_t core_count,
                                 const CoreGrid& device_grid);

}  // namespace tileplan::tenstorrent

#endif  // TILEPLAN_SERVER_LAYOUT_TENSTORRENT_CORES_H_
