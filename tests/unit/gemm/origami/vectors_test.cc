// Parity with upstream, on every row of its reference vectors.

#include "tests/support/vectors.h"

#include "absl/strings/str_cat.h"
#include "server/gemm/candidates.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/explain.h"
#include "server/gemm/origami/latency.h"
#include "server/gemm/origami/ranking.h"
#include "server/gemm/origami/schedule.h"
#include "tests/support/checks.h"

namespace tileplan::origami {
namespace {

using testing::Close;
using testing::ReadVectors;
using testing::Row;
using testing::StrategyNamed;

Machine MachineOf(const Row& row) {
  const Device device = testing::VectorDevice(row.Text("device"));
  return MakeMachine(device, row.cells.contains("cu_cap")
                                 ? row.Int("cu_cap")
                                 : device.figures.cu_count);
}

GemmShape ShapeOf(const Row& row) {
  return {row.Int("m"), row.Int("n"), row.Int("k"), row.Int("batch")};
}

GemmFormat FormatOf(const Row& row) {
  const std::string& layout = row.Text("layout");
  return {{row.Type("a_dtype"), layout[0] == 'T' ? Major::kK : Major::kMn,
           row.Int("a_mx_block")},
          {row.Type("b_dtype"), layout[1] == 'N' ? Major::kK : Major::kMn,
           row.Int("b_mx_block")},
          row.Type("out_dtype"),
          row.Type("mi_dtype")};
}

KernelConfig ConfigOf(const Row& row) {
  return {.tile = row.Sides("tile"),
          .a_cache_hint = row.Int32("hint_a"),
          .b_cache_hint = row.Int32("hint_b"),
          .partial_sum_bytes = row.Int32("partial_bytes"),
          .workspace_bytes = row.Int("workspace_bytes")};
}

std::vector<KernelConfig> NamedSet(const std::string& name) {
  static const auto* const kRows =
      new std::vector<Row>(ReadVectors("candidates.csv"));
  std::vector<KernelConfig> configs;
  for (const Row& row : *kRows) {
    if (row.Text("set") != name) continue;
    configs.push_back(
        {.tile = row.Sides("tile"), .occupancy = row.Int32("occupancy")});
  }
  return configs;
}

TEST(VectorsTest, Devices) {
  for (const Row& row : ReadVectors("devices.csv")) {
    SCOPED_TRACE(row.label);
    const Machine machine = MachineOf(row);
    EXPECT_EQ(InfoOf(machine.arch).name, row.Text("arch"));
    EXPECT_EQ(machine.cu_count, row.Int("cus"));
    EXPECT_EQ(machine.die_count, row.Int("xcds"));
    EXPECT_EQ(machine.lds_bytes, row.Int("lds_bytes"));
    EXPECT_EQ(machine.l2_bytes, row.Int("l2_bytes"));
    EXPECT_EQ(machine.matrix_units_per_cu, row.Int("matrix_units"));
    EXPECT_TRUE(
        Close(machine.l2_bytes_per_cycle, row.Double("l2_bytes_per_cycle")));
    EXPECT_TRUE(Close(machine.mall_bytes_per_cycle,
                      row.Double("mall_bytes_per_cycle")));
    EXPECT_TRUE(Close(machine.dram_bytes_per_cycle,
                      row.Double("dram_bytes_per_cycle")));
    EXPECT_TRUE(
        Close(machine.bandwidth_share_per_cu, row.Double("share_per_cu")));
  }
}

TEST(VectorsTest, Latency) {
  for (const Row& row : ReadVectors("latency.csv")) {
    SCOPED_TRACE(row.label);
    KernelConfig config = ConfigOf(row);
    config.instruction = row.Sides("mi");
    config.occupancy = row.Int32("occupancy");
    config.hand_tuned = row.Int("hand_tuned") == 1;
    config.grid_strategy = StrategyNamed(row.Text("strategy"));
    const Setting setting = MakeSetting(MachineOf(row), FormatOf(row)).value();
    const Tile tile = PrepareTile(setting, config).value();
    const bool eligible = !FindFlaw(setting, tile, ShapeOf(row));
    ASSERT_EQ(FitsLds(setting.machine, tile), row.Int("fits_lds") == 1);
    ASSERT_EQ(eligible, row.Int("eligible") == 1);
    if (!eligible) continue;

    const Estimate estimate =
        EstimateLatency(setting.machine, tile, ShapeOf(row));
    ASSERT_EQ(estimate.launch.grid_size, row.Int("grid"));
    ASSERT_EQ(estimate.launch.active_cus, row.Int("active_cus"));
    ASSERT_EQ(estimate.launch.split, row.Int("split"));
    ASSERT_EQ(estimate.launch.waves, row.Int("waves"));
    const std::pair<const char*, double> reals[] = {
        {"compute_cycles", tile.compute_step_cycles},
        {"l2_block_hit", estimate.reuse.l2_block_hit_rate},
        {"mall_block_hit", estimate.reuse.mall_hit_rate},
        {"memory_cycles", estimate.memory.Slowest()},
        {"tile_cycles", estimate.tile_cycles},
        {"latency_cycles", estimate.cycles},
        {"gflops",
         Explain(setting.machine, tile, ShapeOf(row)).terms.back().value}};
    for (const auto& [column, value] : reals) {
      ASSERT_TRUE(Close(value, row.Double(column))) << column;
    }
  }
}

TEST(VectorsTest, Schedules) {
  for (const Row& row : ReadVectors("schedule.csv")) {
    SCOPED_TRACE(row.label);
    const Problem problem = {ShapeOf(row),
                             {{row.Type("a_dtype")}, {row.Type("b_dtype")}}};
    const auto plan = [&](const std::string& strategy,
                          const ScheduleOverrides& overrides) {
      KernelConfig config = ConfigOf(row);
      config.grid_strategy = StrategyNamed(strategy);
      WorkBudget budget(1 << 20);
      return PlanSchedule(MachineOf(row), problem, config, overrides, budget)
          .value();
    };
    for (const std::string strategy :
         {"k_split_aware", "data_parallel", "number_of_cus", "min_resources",
          "energy_aware", "reduction_cost_aware", "analytical"}) {
      ASSERT_EQ(plan(strategy, {}).grid_size, row.Int("grid_" + strategy))
          << strategy;
    }
    ASSERT_EQ(plan("k_split_aware", {.tree_reduction = true}).grid_size,
              row.Int("grid_k_split_tree"));
    const Schedule schedule =
        plan("k_split_aware", {.grid_size = row.Int("mapping_grid"),
                               .stagger_wgm = row.Int("stagger_wgm")});
    ASSERT_EQ(schedule.parallel_reduction, row.Text("reduction") == "parallel");
    const std::pair<const char*, int64_t> integers[] = {
        {"wgm", schedule.mapping.wgm},
        {"wgmxcc", schedule.mapping.wgmxcc},
        {"wgmxccchunk", schedule.mapping.wgmxccchunk},
        {"stagger_mapping", schedule.stagger.axis},
        {"stagger_count", schedule.stagger.count},
        {"stagger_shift", schedule.stagger.shift}};
    for (const auto& [column, value] : integers)
      ASSERT_EQ(value, row.Int(column)) << column;
  }
}

TEST(VectorsTest, Rankings) {
  for (const Row& row : ReadVectors("ranking.csv")) {
    SCOPED_TRACE(row.label);
    std::vector<KernelConfig> configs = NamedSet(row.Text("set"));
    for (KernelConfig& config : configs) {
      config.grid_strategy = StrategyNamed(row.Text("strategy"));
      if (row.Text("hints") == "zero")
        config.a_cache_hint = config.b_cache_hint = 0;
    }
    const PreparedSet set =
        PreparedSet::Make(MachineOf(row), FormatOf(row), configs).value();
    ASSERT_EQ(set.tiles()[0].config.instruction, row.Sides("mi"));
    const auto all = set.RankAll(ShapeOf(row));
    const auto best = set.RankBest(ShapeOf(row), 5);
    if (row.Int("eligible_count") == 0) {
      ASSERT_EQ(ReasonOf(all.status()), "NO_ELIGIBLE_CANDIDATE");
      ASSERT_EQ(best.status(), all.status());
      continue;
    }
    ASSERT_EQ(std::ssize(all.value()), row.Int("eligible_count"));
    ASSERT_EQ(best.value().size(), std::min<size_t>(all->size(), 5));
    for (size_t i = 0; i < best->size(); ++i) {
      ASSERT_EQ((*best)[i], (*all)[i]);
      ASSERT_EQ((*best)[i].index, row.Int(absl::StrCat("index", i + 1)));
      ASSERT_TRUE(
          Close((*best)[i].cycles, row.Double(absl::StrCat("latency", i + 1))));
    }
  }
}

TEST(VectorsTest, TheDefaultSetIsPow2) {
  EXPECT_TRUE(CandidateSet::Pow2().configs() == NamedSet("pow2"));
}

}  // namespace
}  // namespace tileplan::origami
