// Counts of work, from the shape and the data sheet alone. time.h prices them.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_WORK_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_WORK_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "server/base/arithmetic.h"
#include "server/gemm/kernels/routing.h"
#include "server/gemm/kernels/target.h"

namespace tileplan::calibrated {

// One workgroup, and one of its steps along K. The problem's sizes play no
// part.
struct TileWork {
  double block_m;
  double block_n;
  double block_k;
  double split_k;
  double matrix_cycles;  // At the peak rate.
  double lds_lines;
  double a_bytes;
  double b_bytes;
  double load_runs;  // Each contiguous run starts a new request.
  double warps;
  double prefetch_depth;
  double spill_share;
  double residents;
  bool is_odd;
};

// The config's warps, stages and split are set.
TileWork CountTile(const kernels::Target& target, const GemmFormat& format,
                   const KernelConfig& config);

// Operands that Triton cannot load with vector instructions.
struct Unaligned {
  bool a = false;
  bool b = false;
};

// One GEMM. The config plays no part.
struct GemmWork {
  double n;
  double k;
  Unaligned unaligned;
  // For a CU. Only Stream-K can spread fewer tiles than CUs over all of them.
  double least_tiles;
  double cu_count;
  double core_mhz;
  double us_per_byte;
  double a_bytes;       // One pass over every row.
  double weight_bytes;  // Of one weight.
  double input_bytes;
  double outputs;
  double unique_us;
  double added_bytes;  // Output that is added atomically even with no split.
};

using Gemms = absl::InlinedVector<GemmWork, 2>;

Gemms CountGemms(const kernels::Target& target, const Problem& problem,
                 const kernels::Routing& routing);

// One GEMM under one config.
struct GridWork {
  double steps;
  // A CU's tiles, and its rounds of resident tiles, on average and at worst.
  double mean_tiles;
  double most_tiles;
  double mean_rounds;
  double most_rounds;
  // At the full bandwidth.
  double reread_us;
  double atomic_us;
};

inline GridWork CountGrid(const GemmWork& gemm, const TileWork& work,
                          double row_blocks) {
  constexpr double kPartialSumBytes = 4;
  const double split = work.split_k;
  const double columns = std::ceil(gemm.n / work.block_n);
  const double tiles = row_blocks * columns * split / gemm.cu_count;

  const double mean_tiles = std::max(tiles, gemm.least_tiles);
  const double requested_bytes =
      columns * gemm.a_bytes + row_blocks * gemm.weight_bytes;
  const double partial_bytes =
      split > 1 ? gemm.outputs * kPartialSumBytes * split : 0;
  return {.steps = std::ceil(gemm.k / (split * work.block_k)),
          .mean_tiles = mean_tiles,
          .most_tiles = std::ceil(tiles),
          .mean_rounds =
              std::max(mean_tiles / work.residents, std::min(mean_tiles, 1.0)),
          .most_rounds = std::ceil(tiles / work.residents),
          .reread_us = std::max(0.0, requested_bytes - gemm.input_bytes) *
                       gemm.us_per_byte,
          .atomic_us = (gemm.added_bytes + partial_bytes) * gemm.us_per_byte};
}

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_WORK_H_
