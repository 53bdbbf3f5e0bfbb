#include "server/gemm/origami/latency.h"

#include <algorithm>

#include "server/base/arithmetic.h"

namespace tileplan::origami {
namespace {

// Both fitted.
constexpr double kUnhiddenSharePerWorkgroup = 0.95;
constexpr double kMergeAddsPerCycle = 64;

// Tiles that overhang an edge of the problem still do all their work.
double Waste(const GemmShape& shape, const Mnk& tile, const Tiling& tiling) {
  const double padded = Real(tiling.per_batch * tiling.k_steps) *
                        Real(tile.m * tile.n) * Real(tile.k);
  const double waste = padded / Real(shape.m * shape.n * shape.k);
  return waste < kIgnoredWaste ? waste : 1;
}

// A CU holds no more workgroups than the grid has for it.
int64_t ResidentWorkgroups(const KernelConfig& config, const Launch& launch,
                           const Tiling& tiling, int64_t cu_count) {
  if (config.occupancy <= 1) return 1;
  return std::min<int64_t>(config.occupancy,
                           CeilDiv(tiling.total * launch.split, cu_count));
}

double StoreCycles(const Machine& machine, const Tile& tile,
                   const Launch& launch) {
  return tile.store_bytes / (machine.dram_bytes_per_cycle *
                             BandwidthShare(machine, launch.active_cus));
}

// Every partial tile is written out, and then they are added up.
double MergeCycles(const Mnk& tile, const Tiling& tiling, int64_t split,
                   double store_cycles) {
  if (split == 1) return 0;
  return Real(tiling.per_batch * split) * store_cycles +
         Real(tile.m * tile.n) * Real(split) / kMergeAddsPerCycle +
         kMergeFixedCycles;
}

double RaggedKCycles(const GemmShape& shape, const Mnk& tile) {
  return kRaggedKCycles * Real(Remainder(shape.k, tile.k)) / Real(shape.k);
}

}  // namespace

// By squaring, as std::pow may round differently from one machine to the next.
double UnhiddenShare(int64_t resident_workgroups) {
  double share = 1;
  double factor = kUnhiddenSharePerWorkgroup;
  for (int64_t bits = resident_workgroups; bits > 0; bits /= 2) {
    if (bits % 2 == 1) share *= factor;
    factor *= factor;
  }
  return share;
}

Estimate EstimateLatency(const Machine& machine, const Tile& tile,
                         const GemmShape& shape) {
  const Mnk& sides = tile.config.tile;
  const Tiling tiling = TileProblem(shape, sides);
  const Launch launch = PlanLaunch(machine, tile.config, tiling);
  const CacheReuse reuse =
      EstimateReuse(machine, tile, tiling, launch, shape.batch);
  const MemoryCycles memory =
      EstimateMemory(machine, tile, tiling, launch, reuse, shape.batch);

  const double store_cycles = StoreCycles(machine, tile, launch);
  // The first load is the prologue, and the last multiply is in the epilogue.
  const int64_t loop_steps =
      std::max<int64_t>(1, CeilDiv(tiling.k_steps, launch.split) - 1);
  Estimate estimate = {
      .tiling = tiling,
      .launch = launch,
      .reuse = reuse,
      .memory = memory,
      .loop_steps = loop_steps,
      .store_cycles =
          Real(FloorDiv(launch.active_cus, launch.split)) * store_cycles,

      .phases = {
          .conversion = Real(loop_steps) * tile.convert_step_cycles,
          // Upstream adds one cycle to every tile.
          .loop_overhead = Real(loop_steps) * kStepOverheadCycles + 1,
          .merge = kEpilogueWeight *
                   MergeCycles(sides, tiling, launch.split, store_cycles),
          .ragged_k = kEpilogueWeight * RaggedKCycles(shape, sides)}};
  Reestimate(machine, tile, shape, estimate);
  return estimate;
}

void Reestimate(const Machine& machine, const Tile& tile,
                const GemmShape& shape, Estimate& estimate) {
  estimate.waste = Waste(shape, tile.config.tile, estimate.tiling);
  const double load_cycles = estimate.memory.Slowest() * estimate.waste;
  const double compute_cycles = tile.compute_step_cycles * estimate.waste;
  const double unhidden = UnhiddenShare(ResidentWorkgroups(
      tile.config, estimate.launch, estimate.tiling, machine.cu_count));
  Phases& phases = estimate.phases;
  phases.prologue = kPrologueWeight * load_cycles * unhidden;
  phases.main_loop = Real(estimate.loop_steps) *
                     std::max(compute_cycles, load_cycles) / tile.speedup;
  phases.epilogue =
      kEpilogueWeight * (estimate.store_cycles + compute_cycles) * unhidden;
  estimate.bias = tile.bias.For(shape);
  estimate.tile_cycles = estimate.bias * phases.Sum();
  estimate.cycles = Real(estimate.launch.waves) * estimate.tile_cycles;
}

// A smaller M has more waste, unless there is so much that it is ignored.
double LeastCyclesUpTo(const Tile& tile, const Estimate& estimate) {
  constexpr double kRoundingSlack = 1 - 1e-9;
  const auto [m, n, k] = tile.config.tile;
  if (Real(m * n) * Real(k) >= kIgnoredWaste) return 0;
  return Real(estimate.launch.waves) * tile.bias.Least() *
         estimate.phases.Sum() * kRoundingSlack;
}

}  // namespace tileplan::origami
