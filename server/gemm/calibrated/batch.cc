#include "server/gemm/calibrated/batch.h"

#include <algorithm>
#include <functional>

#include "server/base/vectors.h"

namespace tileplan::calibrated {
namespace {

// Takes copies, so that the compiler knows that no store changes them.
void AddGemm(std::span<const TileBatch::Group> groups, const GemmWork gemm,
             const Constants constants, const double* __restrict row_blocks,
             double* __restrict times_us) {
  const auto [a, b] = gemm.unaligned;
  for (const TileBatch::Group& g : groups) {
#pragma GCC unroll 1  // Unrolled, it is not vectorised.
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

// A time never falls as cycles or the depth to fill grow, nor rises with the
// residents. So the best of each makes a bound.
void TileBatch::Add(std::span<const TileWork> alike) {
  const auto least = [&](auto value_of) {
    return std::invoke(value_of, std::ranges::min(alike, {}, value_of));
  };
  if (size_ % kLanes == 0) groups_.emplace_back();
  Group& g = groups_.back();
  const TileWork& work = alike.front();
  // The lanes after it get copies, which are harmless to price.
  const auto set = [first = size_++ % kLanes](auto& lanes, auto value) {
    std::fill(lanes + first, lanes + kLanes, value);
  };
  set(g.block_m, static_cast<int64_t>(work.block_m));
  set(g.block_n, work.block_n);
  set(g.block_k, work.block_k);
  set(g.split_k, work.split_k);
  set(g.residents, std::ranges::max(alike, {}, &TileWork::residents).residents);
  set(g.prefetch_depth, least(&TileWork::prefetch_depth));
  set(g.store, PriceTile(work, {}, constants_).store);
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      const auto price = [&](const TileWork& each) {
        return PriceTile(each, {a, b}, constants_);
      };
      set(g.busy_step[a][b],
          least([&](const TileWork& each) { return price(each).busy_step; }));
      set(g.lone_step[a][b],
          least([&](const TileWork& each) { return price(each).lone_step; }));
    }
  }
}

void TileBatch::PredictUs(const Gemms& gemms, kernels::Routing& routing,
                          size_t first, size_t end,
                          std::span<double> times_us) const {
  const std::span groups(groups_.data() + first / kLanes,
                         groups_.data() + (end + kLanes - 1) / kLanes);
  thread_local std::vector<double> scratch;
  scratch.resize(std::max(scratch.size(), groups.size() * kLanes));
  double* const row_blocks = scratch.data();
  double* const times = times_us.data() + first / kLanes * kLanes;
  size_t lane = 0;
  int64_t side = 0;
  double blocks = 0;
  for (const Group& g : groups) {
    for (const int64_t block_m : g.block_m) {
      if (block_m != side) blocks = routing.RowBlocks(side = block_m);
      times[lane] = 0;
      row_blocks[lane++] = blocks;
    }
  }
  Vectorized([&] {
    for (const GemmWork& gemm : gemms)
      AddGemm(groups, gemm, constants_, row_blocks, times);
  });
}

}  // namespace tileplan::calibrated
