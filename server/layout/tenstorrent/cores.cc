#include "server/layout/tenstorrent/cores.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/error.h"

namespace tileplan::tenstorrent {

std::string ToString(const CoreGrid& grid) {
  return absl::StrCat(grid.x, "x", grid.y);
}

absl::Status CheckGrid(const CoreGrid& grid) {
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("x", grid.x, 1));
  return CheckAtLeast("y", grid.y, 1);
}

absl::StatusOr<CoreGrid> CoreRange(int64_t core_count,
                                   std::optional<CoreGrid> device_grid) {
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("core_count", core_count, 1));
  const int64_t columns = std::min(core_count, kMaxRecipeSide);
  const CoreGrid range = {columns, core_count / columns};
  if (range.count() != core_count) {
    return InvalidField(
        "core_count",
        absl::StrFormat("is %d, which leaves a row partly filled; use %d or %d",
                        core_count, range.count(), range.count() + columns));
  }
  if (!device_grid) return range;
  TILEPLAN_RETURN_IF_ERROR(Within("device_grid", CheckGrid(*device_grid)));
  if (range.FitsIn(*device_grid)) return range;
  return InvalidField(
      "core_count",
      absl::StrFormat(
          "is %d, which takes %s cores, outside the device's %s; use fewer",
          core_count, ToString(range), ToString(*device_grid)));
}

std::optional<CoreGrid> FitCores(int64_t core_count,
                                 const CoreGrid& device_grid) {
  for (int64_t rows = 1; rows <= kMaxRecipeSide; ++rows) {
    const CoreGrid grid = {core_count / rows, rows};
    if (grid.count() == core_count && grid.x <= kMaxRecipeSide &&
        grid.FitsIn(device_grid)) {
      return grid;
    }
  }
  return std::nullopt;
}

}  // namespace tileplan::tenstorrent
