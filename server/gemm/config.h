// One way to run a GEMM, and how its workgroups are launched.

#ifndef TILEPLAN_SERVER_GEMM_CONFIG_H_
#define TILEPLAN_SERVER_GEMM_CONFIG_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace tileplan {

struct Mnk {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;

  auto operator<=>(const Mnk&) const = default;

  template <typename H>
  friend H AbslHashValue(H hash, const Mnk& sides) {
    return H::combine(std::move(hash), sides.m, sides.n, sides.k);
  }
};

// "128x128x64".
std::string ToString(const Mnk& sides);

// How many workgroups a kernel launches for its tiles.
enum class GridStrategy : uint8_t {
  kKSplitAware,
  kDataParallel,
  kNumberOfCus,
  kMinResources,
  kEnergyAware,
  kReductionCostAware,
  kAnalytical,
};

// Whatever is unset gets inferred from the problem and the device.
struct KernelConfig {
  Mnk tile;
  std::optional<Mnk> instruction;
  int32_t occupancy = 1;
  std::optional<int32_t> a_cache_hint;
  std::optional<int32_t> b_cache_hint;
  bool hand_tuned = false;
  GridStrategy grid_strategy = GridStrategy::kKSplitAware;
  int32_t partial_sum_bytes = 0;
  int64_t workspace_bytes = 0;

  // A named kernel's knobs, under Triton's names. 0 is unset.
  int32_t num_warps = 0;
  int32_t num_stages = 0;
  int32_t split_k = 0;
  int32_t group_size_m = 0;
  int32_t kpack = 0;
  std::optional<int32_t> waves_per_eu;
  std::optional<int32_t> matrix_instr_nonkdim;

  bool operator==(const KernelConfig&) const = default;

  template <typename H>
  friend H AbslHashValue(H hash, const KernelConfig& c) {
    return H::combine(std::move(hash), c.tile, c.instruction.value_or(Mnk()),
                      c.occupancy, c.a_cache_hint, c.b_cache_hint, c.hand_tuned,
                      c.grid_strategy, c.partial_sum_bytes, c.workspace_bytes,
                      c.num_warps, c.num_stages, c.split_k, c.group_size_m);
  }
};

absl::Status CheckConfig(const KernelConfig& config);

// The part of a config that the calibrated model tells apart.
struct ConfigKey {
  explicit ConfigKey(const KernelConfig& c)
      : tile(c.tile),
        num_warps(c.num_warps),
        num_stages(c.num_stages),
        split_k(c.split_k) {}

  auto operator<=>(const ConfigKey&) const = default;

  Mnk tile;
  int32_t num_warps;
  int32_t num_stages;
  int32_t split_k;
};

// The order in which tiles are handed to CUs. The names are Tensile's.
struct WorkgroupMapping {
  int64_t wgm = 1;
  int64_t wgmxcc = 0;
  int64_t wgmxccchunk = 0;
};

// Starts workgroups at different points along K. All zeros is off.
struct Stagger {
  int64_t axis = 0;
  int64_t count = 0;
  int64_t shift = 0;
};

struct Schedule {
  int64_t grid_size = 0;
  bool parallel_reduction = false;
  WorkgroupMapping mapping;
  Stagger stagger;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_CONFIG_H_
