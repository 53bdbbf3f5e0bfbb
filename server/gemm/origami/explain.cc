#include "server/gemm/origami/explain.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "server/base/arithmetic.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/latency.h"

namespace tileplan::origami {
namespace {

Resource LimitingResource(const Tile& tile, const MemoryCycles& memory) {
  const double slowest = memory.Slowest();
  if (tile.compute_step_cycles >= slowest) return Resource::kCompute;
  if (memory.dram == slowest) return Resource::kDram;
  return memory.mall == slowest ? Resource::kMall : Resource::kL2;
}

std::vector<Term> Breakdown(const Estimate& estimate) {
  const double scale = Real(estimate.launch.waves) * estimate.bias;
  const Phases& phases = estimate.phases;
  return {{"prologue_cycles", scale * phases.prologue},
          {"main_loop_cycles", scale * phases.main_loop},
          {"conversion_cycles", scale * phases.conversion},
          {"loop_overhead_cycles", scale * phases.loop_overhead},
          {"epilogue_cycles", scale * phases.epilogue},
          {"merge_cycles", scale * phases.merge},
          {"ragged_k_cycles", scale * phases.ragged_k}};
}

// Names the phase in which the loser falls furthest behind.
std::string DescribeLoss(const Estimate& loser, const Estimate& pick) {
  const std::vector<Term> picks = Breakdown(pick);
  std::vector<Term> gaps = Breakdown(loser);
  for (size_t i = 0; i < gaps.size(); ++i) gaps[i].value -= picks[i].value;
  return absl::StrFormat(
      "%.1f%% slower than the pick, most of all in %s (%d tiles, %d wave%s, "
      "%.0f%% padding)",
      100 * (loser.cycles / pick.cycles - 1),
      absl::StripSuffix(std::ranges::max(gaps, {}, &Term::value).name,
                        "_cycles"),
      loser.tiling.total, loser.launch.waves,
      loser.launch.waves == 1 ? "" : "s", 100 * (1 - 1 / loser.waste));
}

absl::string_view DescribeTieBreak(const Tile& loser, const Tile& pick) {
  if (loser.config.tile == pick.config.tile) {
    return "ties with the pick, which has the same tile and is no slower";
  }
  return loser.intensity < pick.intensity
             ? "ties with the pick, which does more work for each load"
             : "ties with the pick, which is longer along M, then N, then K";
}

}  // namespace

Explanation Explain(const Machine& machine, const Tile& tile,
                    const GemmShape& shape) {
  const Estimate estimate = EstimateLatency(machine, tile, shape);
  // Upstream leaves the batch out.
  const double gflops = 2 * Real(shape.m * shape.n * shape.k) *
                        Real(machine.core_mhz) / (1000 * estimate.cycles);
  return {
      .limiting_resource = LimitingResource(tile, estimate.memory),
      .breakdown = Breakdown(estimate),
      .terms =
          {
              {"tile_count", Real(estimate.tiling.total)},
              {"active_cus", Real(estimate.launch.active_cus)},
              {"split", Real(estimate.launch.split)},
              {"waves", Real(estimate.launch.waves)},
              {"loop_steps", Real(estimate.loop_steps)},
              {"lds_bytes", tile.a_step_bytes + tile.b_step_bytes},
              {"l2_block_hit_rate", estimate.reuse.l2_block_hit_rate},
              {"l2_hit_rate", estimate.reuse.l2_hit_rate},
              {"mall_hit_rate", estimate.reuse.mall_hit_rate},
              {"compute_step_cycles", tile.compute_step_cycles},
              {"l2_step_cycles", estimate.memory.l2},
              {"mall_step_cycles", estimate.memory.mall},
              {"dram_step_cycles", estimate.memory.dram},
              {"waste", estimate.waste},
              {"speedup", tile.speedup},
              {"bias", estimate.bias},
              {"tile_cycles", estimate.tile_cycles},
              {"gflops", gflops},
          },
  };
}

std::vector<Rejection> ExplainRejections(const PreparedSet& set,
                                         const GemmShape& shape,
                                         std::span<const Score> ranked,
                                         size_t chosen_count) {
  const Setting& setting = set.setting();
  const Tile& pick_tile = set.tiles()[ranked.front().index];
  const Estimate pick = EstimateLatency(setting.machine, pick_tile, shape);
  const double least_cycles =
      std::ranges::min(ranked, {}, &Score::cycles).cycles;

  std::vector<Rejection> rejections;
  for (const auto& [index, cycles] : ranked.subspan(chosen_count)) {
    const Tile& tile = set.tiles()[index];
    if (Ties(cycles, least_cycles)) {
      rejections.push_back({index, tile.config, "LOST_TIE",
                            std::string(DescribeTieBreak(tile, pick_tile)),
                            cycles});
    } else {
      const Estimate loser = EstimateLatency(setting.machine, tile, shape);
      rejections.push_back(
          {index, tile.config, "SLOWER", DescribeLoss(loser, pick), cycles});
    }
  }
  for (int32_t index = 0; index < std::ssize(set.tiles()); ++index) {
    const Tile& tile = set.tiles()[index];
    if (const auto flaw = FindFlaw(setting, tile, shape)) {
      rejections.push_back({index, tile.config, FlawName(*flaw),
                            DescribeFlaw(*flaw, setting, tile, shape)});
    }
  }
  return rejections;
}

}  // namespace tileplan::origami
