// The calibrated model: the counts of work.h, priced by fitted constants.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_TIME_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_TIME_H_

#include <cmath>

#include "server/gemm/calibrated/constants.h"
#include "server/gemm/calibrated/work.h"

namespace tileplan::calibrated {

// Two limits overlap well when one dominates, and badly when they are equal.
inline double Overlapped(double x, double y) {
  return std::sqrt(x * x + y * y);
}

// Cycles of one workgroup.
struct TileCycles {
  double matrix;  // In a step, as are the next three.
  double feed;
  double busy_step;  // On a full CU.
  double lone_step;  // With the CU to itself.
  double store;
};

inline TileCycles PriceTile(const TileWork& work, Unaligned unaligned,
                            const Constants& c) {
  constexpr double kUnalignedLoadFactor = 6;  // From the sweeps on NVIDIA.
  constexpr double kRequestBytes = 64;
  const double load_bytes =
      work.a_bytes * (unaligned.a ? kUnalignedLoadFactor : 1) +
      work.b_bytes * (unaligned.b ? kUnalignedLoadFactor : 1);
  // Spills and odd tiles lengthen the whole loop.
  const double slowdown =
      1 + work.spill_share + (work.is_odd ? c.odd_tile_loss : 0);
  const double matrix = slowdown * (1 + c.matrix_loss) * work.matrix_cycles;
  const double feed =
      slowdown * (c.lds_cycles * work.lds_lines +
                  c.load_cycles * (load_bytes + c.run_bytes * work.load_runs) /
                      kRequestBytes);
  return {.matrix = matrix,
          .feed = feed,
          // A full CU is bound by throughput, and each warp adds barriers.
          .busy_step = Overlapped(matrix, feed + c.warp_cycles * work.warps),
          // Alone, a workgroup hides latency only by prefetching, and may leave
          // SIMDs idle.
          .lone_step = c.latency_cycles / work.prefetch_depth +
                       c.serial_share * (matrix + feed) * kernels::kSimdsPerCu /
                           work.warps,
          .store = c.store_cycles * (work.block_m * work.block_n)};
}

struct GemmTime {
  double busy_cycles;  // A CU's tiles, back to back.
  double lone_cycles;  // A CU's rounds, each at the pace of one workgroup.
  double cu_us;
  double memory_us;
  double split_us;
  double total_us;
};

inline GemmTime PriceGemm(const GemmWork& gemm, const TileWork& work,
                          const TileCycles& tile, const GridWork& grid,
                          const Constants& c) {
  // A part-filled last wave costs less than a full one.
  const double tail = c.tail_odds / (1 + c.tail_odds);
  const double tiles =
      grid.mean_tiles + tail * (grid.most_tiles - grid.mean_tiles);
  const double rounds =
      grid.mean_rounds + tail * (grid.most_rounds - grid.mean_rounds);
  const double busy = tiles * (grid.steps * tile.busy_step + tile.store);
  // The pipeline must fill first.
  const double lone =
      rounds * ((grid.steps + work.prefetch_depth) * tile.lone_step +
                tile.store + c.start_cycles);
  const double cu_us = Overlapped(busy, lone) / gemm.core_mhz;
  // Caches absorb most rereads.
  const double memory_us = (1 + c.hbm_loss) * gemm.unique_us +
                           c.reread_cost * grid.reread_us +
                           c.atomic_cost * grid.atomic_us;
  const double split_us = work.split_k > 1 ? c.split_us : 0;  // A second pass.
  return {busy,     lone,
          cu_us,    memory_us,
          split_us, c.launch_us + split_us + Overlapped(cu_us, memory_us)};
}

// All of it, for one config on one problem.
inline double PredictUs(const kernels::Target& target, const Problem& problem,
                        const KernelConfig& config,
                        const Constants& constants) {
  kernels::Routing routing(target.kernel, problem);
  const TileWork work = CountTile(target, problem.format, config);
  double total_us = 0;
  for (const GemmWork& gemm : CountGemms(target, problem, routing)) {
    total_us +=
        PriceGemm(gemm, work, PriceTile(work, gemm.unaligned, constants),
                  CountGrid(gemm, work, routing.RowBlocks(config.tile.m)),
                  constants)
            .total_us;
  }
  return total_us;
}

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_TIME_H_
