#include "server/gemm/calibrated/batch.h"

#include "server/base/vectors.h"

namespace tileplan::calibrated {
namespace {

// Takes copies, so that the compiler knows that no store changes them.
void AddGemm(std::span<const TileBatch::Group> groups, const GemmWork gemm,
             const Constants constants, const double* __restrict row_blocks,
             double* __restrict times_us) {
  const auto [a, b] = gemm.unaligned;
  for (const TileBatch::Group& g : groups) {
    for (int i = 0; i < TileBatch::kLanes; ++i) {
      const TileWork work = {.block_n = g.block_n[i],
                             .block_k = g.block_k[i],
                             .split_k = g.split_k[i],
                             .prefetch_depth = g.prefetch_depth[i],
                             .residents = g.residents[i]};
      const TileCycles cycles = {.busy_step = g.busy_step[a][b][i],
                                 .lone_step = g.lone_step[a][b][i],
                                 .store = g.store[i]};
      times_us[i] += PriceGemm(gemm, work, cycles,
                               CountGrid(gemm, work, row_blocks[i]), constants)
                         .total_us;
    }
    row_blocks += TileBatch::kLanes;
    times_us += TileBatch::kLanes;
  }
}

}  // namespace

void TileBatch::Add(const TileWork& work) {
  if (size_ % kLanes == 0) groups_.emplace_back();
  Group& g = groups_.back();
  // The lanes after it get copies, which are harmless to price.
  for (size_t i = size_++ % kLanes; i < kLanes; ++i) {
    g.block_m[i] = static_cast<int64_t>(work.block_m);
    g.block_n[i] = work.block_n;
    g.block_k[i] = work.block_k;
    g.split_k[i] = work.split_k;
    g.residents[i] = work.residents;
    g.prefetch_depth[i] = work.prefetch_depth;
    for (const bool a : {false, true}) {
      for (const bool b : {false, true}) {
        const TileCycles cycles = PriceTile(work, {a, b}, constants_);
        g.store[i] = cycles.store;
        g.busy_step[a][b][i] = cycles.busy_step;
        g.lone_step[a][b][i] = cycles.lone_step;
      }
    }
  }
}

void TileBatch::PredictUs(const Gemms& gemms, kernels::Routing& routing,
                          std::vector<double>& times_us) const {
  thread_local std::vector<double> scratch;
  scratch.resize(groups_.size() * kLanes);
  double* const row_blocks = scratch.data();
  double* next = row_blocks;
  int64_t side = 0;
  double blocks = 0;
  for (const Group& g : groups_) {
    for (const int64_t block_m : g.block_m) {
      if (block_m != side) blocks = routing.RowBlocks(side = block_m);
      *next++ = blocks;
    }
  }
  times_us.assign(scratch.size(), 0);
  for (const GemmWork& gemm : gemms) {
    Vectorized([&] {
      AddGemm(groups_, gemm, constants_, row_blocks, times_us.data());
    });
  }
}

}  // namespace tileplan::calibrated
