// Program configs for one device's [m, k] x [k, n], by the recipes of
// tt-metal's tt_transformers. Sizes in a config count 32x32 tiles. In every
// one:
// - in0_block_w divides K's tiles;
// - a subblock's sides divide the per-core counts, and it fits the accumulator;
// - the grid lies inside the device's.
// Whether the buffers fit in L1 is not checked.

#ifndef TILEPLAN_SERVER_LAYOUT_TENSTORRENT_MATMUL_H_
#define TILEPLAN_SERVER_LAYOUT_TENSTORRENT_MATMUL_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "server/layout/tenstorrent/chip.h"
#include "server/layout/tenstorrent/cores.h"

namespace tileplan::tenstorrent {

enum class MatmulKind : uint8_t { kDramSharded, kMulticast2d, kMulticast1d };

// How to choose the number of cores.
enum class CoreRule : uint8_t {
  kByKAndN,  // For MLPs: the most that divide both.
  kByK,      // For attention's input: the divisor of K nearest to 32.
};

struct MatmulSpec {
  Chip chip;
  MatmulKind kind = MatmulKind::kDramSharded;
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  std::optional<CoreGrid> device_grid;
  // At most one of these three. The 2-D kind takes only the last.
  std::optional<CoreRule> core_rule;
  std::optional<int64_t> core_count;
  std::optional<CoreGrid> compute_grid;
  bool fp32_accumulation = false;
  bool dram_sharded_weight = false;     // 2-D only.
  std::optional<int64_t> prefill_rows;  // 2-D only.
  int64_t workers_per_dram_bank = 1;    // DRAM-sharded only.
};

// A weight cut evenly by width over the DRAM banks.
struct DramWeight {
  int64_t bank_count = 0;
  int64_t bank_width = 0;
};

struct MatmulPlan {
  CoreGrid grid;
  int64_t in0_block_w = 0;
  int64_t per_core_m = 0;
  int64_t per_core_n = 0;
  int64_t out_subblock_h = 0;  // These two are 0 in the DRAM-sharded kind.
  int64_t out_subblock_w = 0;
  int64_t rows_per_pass = 0;
  std::optional<DramWeight> dram_weight;
};

absl::StatusOr<MatmulPlan> PlanMatmul(const MatmulSpec& spec);

}  // namespace tileplan::tenstorrent

#endif  // TILEPLAN_SERVER_LAYOUT_TENSTORRENT_MATMUL_H_
