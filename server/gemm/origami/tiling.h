// How a tile divides a problem.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_TILING_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_TILING_H_

#include <cstdint>

#include "server/base/arithmetic.h"
#include "server/gemm/config.h"
#include "server/gemm/problem.h"

namespace tileplan::origami {

// Kernels index tiles with 32 bits.
inline constexpr int64_t kMaxTileCount = (int64_t{1} << 31) - 1;

struct Tiling {
  int64_t rows;       // Tiles along M.
  int64_t columns;    // Tiles along N.
  int64_t k_steps;    // Steps along K.
  int64_t per_batch;  // Tiles of one product.
  int64_t total;
};

// No count can overflow, as none exceeds batch * m * n * k.
inline Tiling TileProblem(const GemmShape& shape, const Mnk& tile) {
  const int64_t rows = CeilDiv(shape.m, tile.m);
  const int64_t columns = CeilDiv(shape.n, tile.n);
  return {.rows = rows,
          .columns = columns,
          .k_steps = CeilDiv(shape.k, tile.k),
          .per_batch = rows * columns,
          .total = rows * columns * shape.batch};
}

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_TILING_H_
