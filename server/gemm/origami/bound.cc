#include "server/gemm/origami/bound.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "server/base/arithmetic.h"
#include "server/base/vectors.h"
#include "server/gemm/origami/grid.h"
#include "server/gemm/origami/latency.h"
#include "server/gemm/origami/memory.h"

namespace tileplan::origami {
namespace {

// More than the rounding error of all the float operations below together.
constexpr float kRoundingMargin = 1 - 1e-5F;

// With more tiles than CUs, k_split_aware gives a workgroup at most 1.5 times
// the tiles that an even spread would, so over this share of the CUs is active.
constexpr float kLeastActiveShare = 0.6F;

// Where there is no tile. It is under no cutoff.
constexpr float kNoBound = std::numeric_limits<float>::quiet_NaN();

template <typename Number>
float Float(Number value) {
  return static_cast<float>(value);
}

// For 0 <= x < 2^31. Unlike std::floor, it vectorises on any x86-64.
inline float Floor(float x) { return Float(static_cast<int32_t>(x)); }

// ⌈count / divisor⌉ for whole numbers. Taking a half off puts the quotient at
// least 0.5 / divisor from any integer, which rounding cannot cross while
// count <= 2^21.
inline float CeilOfRatio(float count, float inverse_divisor) {
  return Floor((count - 0.5F) * inverse_divisor) + 1;
}

inline float Min(float a, float b) { return a < b ? a : b; }
inline float Max(float a, float b) { return a > b ? a : b; }

struct Sizes {
  float m, n, k, batch;
  float inverse_volume;
  float inverse_cu_count;
  float least_active_cus;
  float ragged_cycles_per_element;
};

// Returns each lane's lowest.
std::array<float, kLanes> BoundGroups(std::span<const BoundTable::Group> groups,
                                      const Sizes sizes,
                                      float* __restrict bounds) {
  std::array<float, kLanes> minima;
  minima.fill(std::numeric_limits<float>::infinity());
  for (const BoundTable::Group& g : groups) {
    for (int i = 0; i < kLanes; ++i) {
      const float per_batch = CeilOfRatio(sizes.m, g.inverse_m[i]) *
                              CeilOfRatio(sizes.n, g.inverse_n[i]);
      const float tiles = per_batch * sizes.batch;
      const float k_steps = CeilOfRatio(sizes.k, g.inverse_k[i]);
      const float waves = CeilOfRatio(tiles, sizes.inverse_cu_count);
      const float waste =
          per_batch * k_steps * g.volume[i] * sizes.inverse_volume;
      const float split = Max(1, Floor(Min(g.split_cus[i] / tiles,
                                           g.splits_per_step[i] * k_steps)));
      const float loop_steps = Max(1, Floor((k_steps - 0.5F) / split));
      const float last_step = sizes.k - (k_steps - 1) * g.k[i];

      const float loop = loop_steps * (g.wasted_step_cycles[i] * waste +
                                       g.fixed_step_cycles[i]);
      const float ends = g.wasted_end_cycles[i] * waste +
                         Min(tiles, sizes.least_active_cus) * g.store_cycles[i];
      const float merge = Min(split - 1, 1) * g.merge_cycles[i];
      const float ragged = (last_step < g.k[i] ? last_step : 0) *
                           sizes.ragged_cycles_per_element;
      bounds[i] = waves * g.bias[i] * (loop + ends + merge + ragged);
      minima[i] = Min(bounds[i], minima[i]);
    }
    bounds += kLanes;
  }
  return minima;
}

// Few are in range, and a branch on each would be mispredicted. So a block's
// comparisons become the bits of a word.
Bounds::Lead* Gather(std::span<const float> bounds, float least, float most,
                     Bounds::Lead* out) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kLowBitsToTopByte = 0x0102040810204080;
  for (uint32_t first = 0; first < bounds.size(); first += Bounds::kBlock) {
    const float* block = &bounds[first];
    std::array<uint8_t, Bounds::kBlock> flags;
    for (size_t i = 0; i < flags.size(); ++i)
      flags[i] = (block[i] > least) & (block[i] <= most);
    uint64_t bits = 0;
    for (const uint64_t eight :
         std::bit_cast<std::array<uint64_t, Bounds::kBlock / 8>>(flags)) {
      bits = bits >> 8 | (eight * kLowBitsToTopByte & uint64_t{0xFF} << 56);
    }
    for (; bits != 0; bits &= bits - 1) {
      const uint32_t place = first + std::countr_zero(bits);
      *out++ = {bounds[place], place};
    }
  }
  return out;
}

}  // namespace

BoundTable::BoundTable(const Machine& machine) : machine_(machine) {}

void BoundTable::Add(const Tile& tile) {
  const size_t i = size_++ % kLanes;

  if (i == 0) std::ranges::fill(groups_.emplace_back().bias, kNoBound);
  Group& g = groups_.back();
  const KernelConfig& config = tile.config;
  const auto [m, n, k] = config.tile;
  g.inverse_m[i] = 1 / Float(m);
  g.inverse_n[i] = 1 / Float(n);
  g.inverse_k[i] = 1 / Float(k);
  g.k[i] = Float(k);
  g.bias[i] = 0;

  // Waste never exceeds a tile's volume. Where that could reach the point at
  // which the model drops it, the lane stays 0 and the tile is always scored.
  const double volume = Real(m * n) * Real(k);
  if (volume >= kIgnoredWaste) return;
  g.volume[i] = Float(volume);

  const double load = std::max(tile.l2_step_cycles, kDramLatencyCycles);
  const double compute = tile.compute_step_cycles;
  const double unhidden = UnhiddenShare(std::max(config.occupancy, 1));
  g.wasted_step_cycles[i] = Float(std::max(compute, load) / tile.speedup);
  g.fixed_step_cycles[i] =
      Float(tile.convert_step_cycles + kStepOverheadCycles);
  g.wasted_end_cycles[i] =
      Float((kPrologueWeight * load + kEpilogueWeight * compute) * unhidden);
  g.bias[i] = Float(tile.bias.Least()) * kRoundingMargin;

  const float store_cycles =
      Float(kEpilogueWeight * unhidden * tile.store_bytes /
            machine_.dram_bytes_per_cycle);
  switch (config.grid_strategy) {
    case GridStrategy::kKSplitAware:
      g.split_cus[i] = Float(machine_.cu_limit);
      g.splits_per_step[i] = 1 / Float(kMinStepsPerSplit);
      g.store_cycles[i] = store_cycles;
      // Too small a workspace can call the split off.
      if (config.partial_sum_bytes == 0) {
        g.merge_cycles[i] = Float(kEpilogueWeight * kMergeFixedCycles);
      }
      break;
    case GridStrategy::kDataParallel:
    case GridStrategy::kMinResources:
    case GridStrategy::kEnergyAware:
      g.store_cycles[i] = store_cycles;  // These never split.
      break;
    case GridStrategy::kNumberOfCus:
    case GridStrategy::kReductionCostAware:
    case GridStrategy::kAnalytical:
      // ⌈CUs / tiles⌉ <= ⌊2 CUs / tiles⌋ whenever it is above 1.
      g.split_cus[i] = Float(2 * machine_.cu_count);
      g.splits_per_step[i] = 1;
      break;
  }
}

void BoundTable::Compute(const GemmShape& shape, Bounds& bounds) const {
  bounds.values_.resize(CeilDiv(std::ssize(groups_) * kLanes, Bounds::kBlock) *
                        Bounds::kBlock);
  std::fill(bounds.values_.begin() + std::ssize(groups_) * kLanes,
            bounds.values_.end(), kNoBound);
  const Sizes sizes = {
      .m = Float(shape.m),
      .n = Float(shape.n),
      .k = Float(shape.k),
      .batch = Float(shape.batch),
      .inverse_volume = 1 / Float(shape.m * shape.n * shape.k),
      // Tile counts can pass 2^21, so err towards fewer waves.
      .inverse_cu_count = kRoundingMargin / Float(machine_.cu_count),
      .least_active_cus = kLeastActiveShare * Float(machine_.cu_limit),
      .ragged_cycles_per_element =
          Float(kEpilogueWeight * kRaggedKCycles) / Float(shape.k),
  };
  bounds.lane_minima_ = Vectorized(
      [&] { return BoundGroups(groups_, sizes, bounds.values_.data()); });
  bounds.taken_up_to_ = -1;
}

// The `count` lowest minima are of as many tiles, and are known without a
// search.
std::span<const Bounds::Lead> Bounds::TakeSomeLowest(size_t count) {
  if (count > kLanes) return TakeUpTo(HUGE_VAL);
  float most = std::numeric_limits<float>::infinity();
  for (const float candidate : lane_minima_) {
    size_t no_higher = 0;
    for (const float other : lane_minima_) no_higher += other <= candidate;
    most = no_higher >= count ? Min(most, candidate) : most;
  }
  return TakeUpTo(most);
}

std::span<const Bounds::Lead> Bounds::TakeUpTo(double most_cycles) {
  const float least = taken_up_to_;
  const float most = Float(most_cycles);
  taken_up_to_ = Max(least, most);
  leads_.resize(std::max(leads_.size(), values_.size()));
  Lead* const end =
      Vectorized([&] { return Gather(values_, least, most, leads_.data()); });
  return {leads_.data(), end};
}

}  // namespace tileplan::origami
