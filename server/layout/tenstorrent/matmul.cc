#include "server/layout/tenstorrent/matmul.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/layout/padding.h"

namespace tileplan::tenstorrent {
namespace {

// All from tt_transformers' model_config.py.
constexpr int64_t kMaxBlockTiles = 8;
constexpr int64_t kAttentionCores = 32;
constexpr int64_t kAccumulatorTiles = 8;  // Half as many in float32.
constexpr int64_t kPrefillSubblockTiles = 4;
constexpr int64_t kWormholeWeightColumns = 8;
constexpr int64_t kMaxWorkersPerBank = 3;

int64_t LargestDivisor(int64_t x, int64_t most) {
  int64_t divisor = std::min(x, most);
  while (!Divides(divisor, x)) --divisor;
  return divisor;
}

int64_t Tiles(int64_t size) { return CeilDiv(size, kDefaultTileSide); }

CoreGrid DeviceGrid(const MatmulSpec& spec) {
  return spec.device_grid.value_or(spec.chip.grid);
}

DramWeight ShardWeight(const MatmulSpec& spec) {
  const int64_t banks = spec.chip.dram_banks;
  return {banks, CeilDiv(Tiles(spec.n), banks) * kDefaultTileSide};
}

absl::Status CheckOptionsApply(const MatmulSpec& spec) {
  const bool is_2d = spec.kind == MatmulKind::kMulticast2d;
  const struct {
    const char* field;
    bool misplaced;
    const char* way_out;
  } checks[] = {
      {"core_rule", spec.core_rule && is_2d,
       "MULTICAST_2D takes only a compute_grid"},
      {"core_count", spec.core_count && is_2d,
       "MULTICAST_2D takes only a compute_grid"},
      {"dram_sharded_weight", spec.dram_sharded_weight && !is_2d,
       "only MULTICAST_2D takes it"},
      {"prefill_rows", spec.prefill_rows && !is_2d,
       "only MULTICAST_2D takes it"},
      {"num_workers_per_dram_bank",
       spec.workers_per_dram_bank > 1 &&
           (spec.kind != MatmulKind::kDramSharded || !spec.chip.is_blackhole),
       "more than 1 needs DRAM_SHARDED on a Blackhole chip"},
  };
  for (const auto& [field, misplaced, way_out] : checks) {
    if (misplaced)
      return InvalidField(field, absl::StrFormat("is set; %s", way_out));
  }
  return absl::OkStatus();
}

absl::Status CheckSpec(const MatmulSpec& spec) {
  constexpr int64_t kMaxSize = int64_t{1} << 32;  // ttnn's sizes have 32 bits.
  TILEPLAN_RETURN_IF_ERROR(CheckInRange("m", spec.m, 1, kMaxSize - 1));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange("k", spec.k, 1, kMaxSize - 1));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange("n", spec.n, 1, kMaxSize - 1));
  if (!Divides(kDefaultTileSide, spec.k)) {
    return InvalidField(
        "k", absl::StrFormat("is %d, which is not whole tiles; pad it to %d",
                             spec.k, Tiles(spec.k) * kDefaultTileSide));
  }
  TILEPLAN_RETURN_IF_ERROR(Within("device_grid", CheckGrid(DeviceGrid(spec))));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("core_count", spec.core_count.value_or(1), 1));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("prefill_rows", spec.prefill_rows.value_or(1), 1));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange("num_workers_per_dram_bank",
                                        spec.workers_per_dram_bank, 1,
                                        kMaxWorkersPerBank));
  if (spec.compute_grid) {
    TILEPLAN_RETURN_IF_ERROR(
        Within("compute_grid", CheckGrid(*spec.compute_grid)));
    if (!spec.compute_grid->FitsIn(DeviceGrid(spec))) {
      return InvalidField(
          "compute_grid",
          absl::StrFormat("is %s; keep it inside the device's %s",
                          ToString(*spec.compute_grid),
                          ToString(DeviceGrid(spec))));
    }
  }
  return CheckOptionsApply(spec);
}

CoreGrid CoresByRule(const MatmulSpec& spec) {
  const bool by_k = spec.core_rule == CoreRule::kByK;
  const int64_t divided =
      by_k ? Tiles(spec.k) : std::gcd(Tiles(spec.k), Tiles(spec.n));
  CoreGrid best = {1, 1};
  for (int64_t count = 2; count <= kMaxRecipeSide * kMaxRecipeSide; ++count) {
    const std::optional<CoreGrid> grid = FitCores(count, DeviceGrid(spec));
    if (!grid || !Divides(count, divided)) continue;
    if (!by_k || std::abs(count - kAttentionCores) <
                     std::abs(best.count() - kAttentionCores)) {
      best = *grid;
    }
  }
  return best;
}

// The cores that share K, for the two kinds that spread it over all of them.
absl::StatusOr<CoreGrid> ChooseCores(const MatmulSpec& spec) {
  if (!spec.core_count && !spec.compute_grid) return CoresByRule(spec);
  const std::optional<CoreGrid> grid =
      spec.core_count ? FitCores(*spec.core_count, DeviceGrid(spec))
                      : spec.compute_grid;
  const char* field = spec.core_count ? "core_count" : "compute_grid";
  const int64_t usable = CoresByRule(spec).count();
  if (!grid) {
    return InvalidField(
        field,
        absl::StrFormat("is %d, which makes no rectangle within 8x8 and the "
                        "device's %s; %d would",
                        spec.core_count.value_or(0), ToString(DeviceGrid(spec)),
                        usable));
  }
  if (Divides(grid->count(), Tiles(spec.k))) return *grid;
  return InvalidField(
      field, absl::StrFormat(
                 "gives %d cores, which do not divide k's %d tiles; %d would",
                 grid->count(), Tiles(spec.k), usable));
}

absl::StatusOr<MatmulPlan> PlanDramSharded(const MatmulSpec& spec) {
  if (Tiles(spec.m) > 1) {
    return InvalidField(
        "m",
        absl::StrFormat("is %d, and DRAM_SHARDED takes at most 32 rows; use a "
                        "multicast kind",
                        spec.m));
  }
  TILEPLAN_ASSIGN_OR_RETURN(const CoreGrid grid, ChooseCores(spec));
  const DramWeight weight = ShardWeight(spec);
  if (!Divides(spec.workers_per_dram_bank, Tiles(weight.bank_width))) {
    return InvalidField(
        "num_workers_per_dram_bank",
        absl::StrFormat("is %d, which does not divide a bank's %d tiles; use 1",
                        spec.workers_per_dram_bank, Tiles(weight.bank_width)));
  }
  return MatmulPlan{.grid = grid,
                    .in0_block_w = LargestDivisor(Tiles(spec.k) / grid.count(),
                                                  kMaxBlockTiles),
                    .per_core_m = 1,
                    .per_core_n = CeilDiv(Tiles(spec.n), grid.count()),
                    .rows_per_pass = spec.m,
                    .dram_weight = weight};
}

absl::StatusOr<MatmulPlan> PlanMulticast2d(const MatmulSpec& spec) {
  const int64_t k_tiles = Tiles(spec.k);
  const CoreGrid device = DeviceGrid(spec);
  const CoreGrid grid = spec.compute_grid.value_or(
      CoreGrid{std::min(kMaxRecipeSide, device.x),
               LargestDivisor(k_tiles, std::min(kMaxRecipeSide, device.y))});
  if (!Divides(grid.y, k_tiles)) {
    return InvalidField(
        "compute_grid.y",
        absl::StrFormat(
            "is %d, which does not divide k's %d tiles; %d would", grid.y,
            k_tiles,
            LargestDivisor(k_tiles, std::min(grid.y, kMaxRecipeSide))));
  }
  // On Blackhole, any other count than the banks' gives wrong numbers,
  // silently.
  const int64_t weight_columns =
      spec.chip.is_blackhole ? spec.chip.dram_banks : kWormholeWeightColumns;
  const int64_t per_core_n = CeilDiv(
      Tiles(spec.n), spec.dram_sharded_weight ? weight_columns : grid.x);
  if (CeilDiv(Tiles(spec.n), per_core_n) > grid.x) {
    return InvalidField(
        "dram_sharded_weight",
        absl::StrFormat(
            "needs %d columns of cores, and the grid is %s; use a wider "
            "grid, or an interleaved weight",
            weight_columns, ToString(grid)));
  }
  const int64_t rows =
      std::min(spec.m, spec.prefill_rows.value_or(spec.chip.prefill_rows));
  return MatmulPlan{
      .grid = grid,
      .in0_block_w = LargestDivisor(k_tiles / grid.y, kMaxBlockTiles),
      .per_core_m = CeilDiv(Tiles(rows), grid.y),
      .per_core_n = per_core_n,
      .out_subblock_h = 1,
      .out_subblock_w = spec.chip.is_galaxy
                            ? 1
                            : LargestDivisor(per_core_n, kPrefillSubblockTiles),
      .rows_per_pass = rows,
      .dram_weight = spec.dram_sharded_weight ? std::optional(ShardWeight(spec))
                                              : std::nullopt};
}

absl::StatusOr<MatmulPlan> PlanMulticast1d(const MatmulSpec& spec) {
  TILEPLAN_ASSIGN_OR_RETURN(CoreGrid grid, ChooseCores(spec));
  const int64_t k_tiles = Tiles(spec.k);
  const int64_t n_tiles = Tiles(spec.n);
  if (n_tiles < grid.x) {
    return InvalidField(
        "n",
        absl::StrFormat("is %d, too narrow for a row of %d cores; use at most "
                        "%d cores",
                        spec.n, grid.x, n_tiles));
  }
  grid.y = std::min(grid.y, n_tiles / grid.x);
  const int64_t accumulator =
      spec.fp32_accumulation ? kAccumulatorTiles / 2 : kAccumulatorTiles;
  const int64_t per_core_n = CeilDiv(n_tiles, grid.count());
  const int64_t subblock_w = LargestDivisor(per_core_n, accumulator);
  // Dropping rows can leave a core count that no longer divides K.
  const int64_t block_span = std::gcd(k_tiles / grid.count(), k_tiles);
  return MatmulPlan{
      .grid = grid,
      .in0_block_w = LargestDivisor(block_span, kMaxBlockTiles),
      .per_core_m = Tiles(spec.m),
      .per_core_n = per_core_n,
      .out_subblock_h = LargestDivisor(Tiles(spec.m), accumulator / subblock_w),
      .out_subblock_w = subblock_w,
      .rows_per_pass = spec.m};
}

}  // namespace

absl::StatusOr<MatmulPlan> PlanMatmul(const MatmulSpec& spec) {
  TILEPLAN_RETURN_IF_ERROR(CheckSpec(spec));
  if (spec.kind == MatmulKind::kDramSharded) return PlanDramSharded(spec);
  return spec.kind == MatmulKind::kMulticast2d ? PlanMulticast2d(spec)
                                               : PlanMulticast1d(spec);
}

}  // namespace tileplan::tenstorrent
