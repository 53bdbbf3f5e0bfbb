// Cache hit rates. Tiles that run at the same time form a block of the output.
// Those in a row read the same part of A, and those in a column the same part
// of B, so all but the first read of each is a hit.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_CACHE_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_CACHE_H_

#include <cstdint>

#include "server/gemm/origami/grid.h"
#include "server/gemm/origami/tile.h"
#include "server/gemm/origami/tiling.h"

namespace tileplan::origami {

struct CacheReuse {
  double l2_block_hit_rate;  // Before the fitted limits.
  double l2_hit_rate;
  double mall_hit_rate;
  double
      mall_block_bytes;  // Distinct bytes that all active CUs read in a step.
};

CacheReuse EstimateReuse(const Machine& machine, const Tile& tile,
                         const Tiling& tiling, const Launch& launch,
                         int64_t batch);

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_CACHE_H_
