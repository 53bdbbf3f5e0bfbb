#include "server/gemm/origami/grid.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "server/base/arithmetic.h"

namespace tileplan::origami {
namespace {

// Every constant in this file is fitted.

// Bytes of partial sums, which only a grid that cuts through tiles needs.
double ScratchBytes(const KernelConfig& config, const Tiling& tiling,
                    int64_t grid_size) {
  if (config.partial_sum_bytes == 0 || Divides(grid_size, tiling.total)) {
    return 0;
  }
  return Real(grid_size) * Real(config.tile.m * config.tile.n) *
         config.partial_sum_bytes;
}

// With more tiles than CUs, gives each workgroup a whole number of tiles plus a
// simple fraction, so that few tiles are cut.
int64_t GridForManyTiles(int64_t cu_limit, const KernelConfig& config,
                         const Tiling& tiling) {
  constexpr double kMaxScratchBytes = 128 << 20;
  const double whole_tiles = Real(FloorDiv(tiling.total, cu_limit));
  for (const double fraction :
       {0.0, 1.0 / 2, 1.0 / 8, 1.0 / 5, 1.0 / 4, 1.0 / 3}) {
    const double rounded = Real(tiling.total) / (whole_tiles + fraction) + 0.5;
    const auto grid_size = static_cast<int64_t>(rounded);
    if (grid_size <= cu_limit &&
        ScratchBytes(config, tiling, grid_size) <= kMaxScratchBytes) {
      return grid_size;
    }
  }
  return cu_limit;
}

// With CUs to spare, splits each tile along K.
int64_t SplitForFewTiles(int64_t cu_limit, const Tiling& tiling,
                         Reduction reduction) {
  const int64_t most = std::min(FloorDiv(cu_limit, tiling.total),
                                tiling.k_steps / kMinStepsPerSplit);
  if (reduction == Reduction::kParallel) return most;
  for (const int64_t split : {16, 12, 8, 6, 4, 3, 2}) {
    if (split <= most) return split;
  }
  return 1;
}

int64_t KSplitAwareGrid(int64_t cu_limit, const KernelConfig& config,
                        const Tiling& tiling, Reduction reduction) {
  const int64_t grid_size =
      tiling.total > cu_limit
          ? GridForManyTiles(cu_limit, config, tiling)
          : tiling.total * SplitForFewTiles(cu_limit, tiling, reduction);
  const bool fits =
      ScratchBytes(config, tiling, grid_size) <= Real(config.workspace_bytes);
  return fits ? grid_size : tiling.total;
}

// The fewest workgroups that finish in as many rounds as all the CUs would, so
// that the rest can idle. Tiles are halved until most CUs are in use.
int64_t EnergyAwareGrid(int64_t cu_limit, int64_t tile_count) {
  constexpr double kLeastShareInUse = 0.75;
  if (tile_count <= cu_limit) return tile_count;
  for (int64_t pieces = tile_count;; pieces *= 2) {
    const int64_t grid_size = CeilDiv(pieces, CeilDiv(pieces, cu_limit));
    if (Real(grid_size) > kLeastShareInUse * Real(cu_limit)) return grid_size;
  }
}

// A small linear model of a Stream-K launch, in units of its own.
double StreamKCost(const Tiling& tiling, int64_t grid_size) {
  constexpr double kLaunchCost = 7.337;
  constexpr double kSharedTileCost = 3.01;
  constexpr double kStepCost = 2.2935;
  constexpr double kPeerCost = 10.22;

  const int64_t all_steps = tiling.total * tiling.k_steps;
  const int64_t steps = CeilDiv(all_steps, grid_size);
  const bool aligned =
      Divides(grid_size, all_steps) && Divides(tiling.k_steps, steps);
  const double peers = Real(CeilDiv(tiling.k_steps, steps)) + (aligned ? 0 : 1);
  const double imbalance = std::abs(
      Real(Remainder(tiling.total, grid_size)) / Real(grid_size) - 1 / peers);
  if (imbalance == 0) return std::numeric_limits<double>::infinity();
  return kLaunchCost + (peers > 1 ? kSharedTileCost : 0) +
         kStepCost * Real(steps) + kPeerCost * (peers - 1) +
         kPeerCost * peers / imbalance;
}

int64_t ReductionCostAwareGrid(int64_t cu_limit, const Tiling& tiling) {
  int64_t best_size = 1;
  double best_cost = StreamKCost(tiling, best_size);
  for (int64_t grid_size = 2; grid_size <= cu_limit; ++grid_size) {
    if (const double cost = StreamKCost(tiling, grid_size); cost < best_cost) {
      best_cost = cost;
      best_size = grid_size;
    }
  }
  return best_size;
}

int64_t AnalyticalGrid(int64_t cu_count, int64_t tile_count) {
  constexpr int64_t kMaxSplit = 10;
  return tile_count * std::clamp<int64_t>(cu_count / tile_count, 1, kMaxSplit);
}

}  // namespace

Reduction ChooseReduction(const Machine& machine, const KernelConfig& config,
                          const Tiling& tiling) {
  constexpr int64_t kMinKSteps = 64;
  constexpr int64_t kMinCusPerTile = 4;
  const bool parallel = config.grid_strategy == GridStrategy::kKSplitAware &&
                        tiling.k_steps >= kMinKSteps &&
                        tiling.total <= machine.cu_count / kMinCusPerTile;
  return parallel ? Reduction::kParallel : Reduction::kTree;
}

int64_t GridSize(const Machine& machine, const KernelConfig& config,
                 const Tiling& tiling, Reduction reduction) {
  switch (config.grid_strategy) {
    case GridStrategy::kKSplitAware:
      return KSplitAwareGrid(machine.cu_limit, config, tiling, reduction);
    case GridStrategy::kDataParallel:
      return tiling.total;
    case GridStrategy::kNumberOfCus:
      return machine.cu_count;
    case GridStrategy::kMinResources:
      return std::min(tiling.total, machine.cu_limit);
    case GridStrategy::kEnergyAware:
      return EnergyAwareGrid(machine.cu_limit, tiling.total);
    case GridStrategy::kReductionCostAware:
      return ReductionCostAwareGrid(machine.cu_limit, tiling);
    case GridStrategy::kAnalytical:
      return AnalyticalGrid(machine.cu_count, tiling.total);
  }
  __builtin_unreachable();
}

int64_t GridWork(const Machine& machine, const KernelConfig& config) {
  return config.grid_strategy == GridStrategy::kReductionCostAware
             ? machine.cu_limit
             : 1;
}

Launch PlanLaunch(const Machine& machine, const KernelConfig& config,
                  const Tiling& tiling) {
  const int64_t grid_size = GridSize(machine, config, tiling,
                                     ChooseReduction(machine, config, tiling));
  return {
      .grid_size = grid_size,
      .active_cus = std::min(grid_size, machine.cu_count),
      .split = CeilDiv(grid_size, tiling.total),
      .waves = CeilDiv(std::max(grid_size, tiling.total), machine.cu_count)};
}

}  // namespace tileplan::origami
