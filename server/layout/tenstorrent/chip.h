// Tenstorrent chips, as tt-metal's models configure them.

#ifndef TILEPLAN_SERVER_LAYOUT_TENSTORRENT_CHIP_H_
#define TILEPLAN_SERVER_LAYOUT_TENSTORRENT_CHIP_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/layout/tenstorrent/cores.h"

namespace tileplan::tenstorrent {

struct Chip {
  absl::string_view name;
  CoreGrid grid;  // By default. Firmware and the dispatch mode can change it.
  int64_t dram_banks;
  int64_t prefill_rows;  // Rows that one pass of a prefill matmul takes.
  bool is_blackhole = false;
  bool is_galaxy = false;
};

// In any letter case.
absl::StatusOr<Chip> FindChip(absl::string_view name);

}  // namespace tileplan::tenstorrent

#endif  // TILEPLAN_SERVER_LAYOUT_TENSTORRENT_CHIP_H_
