// Holds the pruned ranking to the plain one, on inputs far odder than real
// ones.

#include "server/gemm/origami/bound.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/latency.h"
#include "server/gemm/origami/ranking.h"
#include "server/hardware/profiles.h"
#include "tests/support/property.h"

namespace tileplan::origami {
namespace {

using testing::Between;
using testing::OneOf;

// Log-uniform up to 2^bits, and often a power of two or next to one.
int64_t AnySize(int64_t bits) {
  const int64_t power = int64_t{1} << Between(0, bits);
  if (Between(0, 1) == 0) return Between(power / 2 + 1, power);
  return std::max<int64_t>(1, power + OneOf({0, 0, -1, 1}));
}

Machine AnyMachine() {
  std::vector<const Device*> modelled;
  for (const Device& each : Profiles()) {
    if (CheckModelled(each).ok()) modelled.push_back(&each);
  }
  Device device = *modelled[Between(0, std::ssize(modelled) - 1)];
  DeviceFigures& figures = device.figures;
  if (Between(0, 2) == 0) {
    device.arch =
        static_cast<Arch>(Between(0, static_cast<int>(Arch::kGfx1201)));
    figures.cu_count = std::min(AnySize(10), kMaxCuCount);
    figures.xcd_count = Between(1, std::min<int64_t>(figures.cu_count, 12));
    figures.lds_bytes = AnySize(40);
    figures.l2_bytes = AnySize(24);
  }
  return MakeMachine(device,
                     OneOf({figures.cu_count, Between(1, figures.cu_count)}));
}

GemmFormat AnyFormat() {
  using enum DataType;
  const auto any_operand = [] {
    return Operand{OneOf({kBf16, kBf16, kF32, kF8, kF6, kF4, kI8, kF64}),
                   OneOf({Major::kK, Major::kMn}), OneOf({0, 32})};
  };
  return {any_operand(), any_operand(), OneOf({kBf16, kF32, kF6}),
          OneOf({kBf16, kXf32, kF16, kF8})};
}

KernelConfig AnyConfig() {
  const auto any_side = [] {
    return OneOf(
        {int64_t{16} << Between(0, 4), 16 * Between(1, 16), AnySize(12)});
  };
  KernelConfig config = {
      .tile = OneOf<Mnk>({{any_side(), any_side(), any_side()},
                          {any_side(), any_side(), 64},
                          {any_side(), any_side(), any_side()},
                          {256, 256, OneOf({32, 64})}}),
      .instruction =
          OneOf<Mnk>({{16, 16, 16}, {32, 32, 8}, {16, 16, 32}, {1, 1, 64}}),
      .occupancy = OneOf({1, 1, 0, 2, 8, 5000}),
      .hand_tuned = Between(0, 1) == 0,
      .grid_strategy =
          static_cast<GridStrategy>(OneOf<int64_t>({0, Between(0, 5)})),
      .partial_sum_bytes = OneOf({0, 0, 4}),
      .workspace_bytes = AnySize(28)};
  if (Between(0, 3) == 0) config.b_cache_hint = OneOf({0, 4});
  return config;
}

// The product of the four stays below 2^63.
GemmShape AnyShape() {
  const auto bits =
      OneOf<GemmShape>({{14, 14, 14}, {22, 12, 16}, {8, 22, 22}, {21, 21, 10}});
  return {AnySize(bits.m), AnySize(bits.n), AnySize(bits.k),
          OneOf<int64_t>({1, 1, AnySize(7)})};
}

std::vector<KernelConfig> AnyConfigs() {
  std::vector<KernelConfig> configs(Between(1, 40));
  for (KernelConfig& config : configs) config = AnyConfig();
  // Exact ties, families, and now and then a candidate that can fail the whole
  // ranking.
  for (int64_t i = Between(0, 12); i > 0; --i) {
    configs.push_back(configs[Between(0, std::ssize(configs) - 1)]);
    if (Between(0, 1) == 0) configs.back().occupancy = OneOf({0, 2, 4});
    if (Between(0, 3) == 0) configs.back().b_cache_hint = OneOf({0, 4});
  }
  if (Between(0, 15) == 0)
    configs.back().grid_strategy = GridStrategy::kAnalytical;
  return configs;
}

constexpr int kShapesPerSet = 40;

TEST(FastPathTest, TheBoundNeverExceedsAScore) {
  int64_t compared = 0;
  int64_t useful = 0;
  testing::CheckProperty(500, [&] {
    const PreparedSet set =
        PreparedSet::Make(AnyMachine(), AnyFormat(), AnyConfigs()).value();
    const Machine& machine = set.setting().machine;
    BoundTable table(machine);
    for (const Tile& tile : set.tiles()) table.Add(tile);
    Bounds bounds;
    for (int trial = 0; trial < kShapesPerSet; ++trial) {
      const GemmShape shape = AnyShape();
      const auto launches = [&](const Tile& tile) {
        return CheckTileCount(shape, tile.config.tile).ok();
      };
      if (!BoundTable::Covers(shape) ||
          !std::ranges::all_of(set.tiles(), launches))
        continue;
      table.Compute(shape, bounds);
      for (size_t i = 0; i < set.tiles().size(); ++i) {
        const double cycles =
            EstimateLatency(machine, set.tiles()[i], shape).cycles;
        RC_ASSERT(bounds[i] <= cycles);
        ++compared;
        useful += bounds[i] > cycles / 2 ? 1 : 0;
      }
    }
  });
  // A bound of 0 would pass the above, and prune nothing.
  EXPECT_GT(compared, 200'000);
  EXPECT_GT(useful, compared / 2);
}

TEST(FastPathTest, GivesThePlainRankingsLeadersOrItsError) {
  int64_t ranked = 0;
  int64_t refused = 0;
  testing::CheckProperty(500, [&] {
    const PreparedSet set =
        PreparedSet::Make(AnyMachine(), AnyFormat(), AnyConfigs()).value();
    for (int trial = 0; trial < kShapesPerSet; ++trial) {
      const GemmShape shape = AnyShape();
      const int64_t top_k = OneOf({1, 1, 2, 5, 8, 30, 70});
      auto plain = set.RankAll(shape);
      if (plain.ok()) plain->resize(std::min(std::ssize(*plain), top_k));
      const bool same = set.RankBest(shape, top_k) == plain;
      RC_ASSERT(same);
      ++(plain.ok() ? ranked : refused);
    }
  });
  EXPECT_GT(ranked, 10'000);
  EXPECT_GT(refused, 500);
}

TEST(FastPathTest, ExtendsAPickOnlyWhereThePlainRankingAgrees) {
  int64_t extended = 0;
  testing::CheckProperty(1500, [&] {
    std::vector<KernelConfig> configs = AnyConfigs();
    const int64_t row_step = OneOf({1, 16, 64});
    for (KernelConfig& config : configs)
      config.tile.m = CeilDiv(config.tile.m, row_step) * row_step;
    const PreparedSet set =
        PreparedSet::Make(AnyMachine(), AnyFormat(), configs).value();
    GemmShape shape = AnyShape();
    shape.m = AnySize(10);
    const auto first = set.RankAll(shape);
    if (!first.ok()) return;
    const int32_t pick = first->front().index;
    const CacheHints hints =
        ResolveHints(set.setting().format, shape, configs[pick]);
    std::vector<double> cycles;
    set.ExtendPick(shape, pick, shape.m + 40, cycles);
    RC_ASSERT(cycles.size() <= 40U);
    for (const double each : cycles) {
      ++shape.m;
      const bool same =
          set.RankAll(shape).value().front() == Score{pick, each} &&
          ResolveHints(set.setting().format, shape, configs[pick]) == hints;
      RC_ASSERT(same);
      ++extended;
    }
  });
  EXPECT_GT(extended, 20'000);
}

}  // namespace
}  // namespace tileplan::origami
