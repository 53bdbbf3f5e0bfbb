// A lower bound on EstimateLatency, cheap enough to take for every candidate so
// that only a handful need scoring. It keeps the model's shape but replaces
// each costly term with its best case:
//
//   memory     L2's time or DRAM's latency, as if the caches never missed
//   split      the most that the grid strategy could choose
//   store      at full bandwidth, by the fewest CUs that could be storing
//   merge      its fixed part, where a split is certain
//   overlap    at the config's full occupancy
//
// Bounds decide only what is skipped, so they never show in an answer.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_BOUND_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_BOUND_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "server/gemm/origami/tile.h"

namespace tileplan::origami {

inline constexpr int kLanes = 8;

// One shape's bounds, by each tile's place in its table. Keep it, to reuse its
// memory.
class Bounds {
 public:
  struct Lead {
    float bound;
    uint32_t place;
  };

  static constexpr int kBlock = 64;

  float operator[](size_t place) const { return values_[place]; }

  // Each of these gives leads that are valid until the next call, and
  // never gives a tile twice.

  // At least `count`, if there are as many, and none lower is left.
  std::span<const Lead> TakeSomeLowest(size_t count);
  std::span<const Lead> TakeUpTo(double most_cycles);

 private:
  friend class BoundTable;

  std::vector<float> values_;  // In whole blocks, filled up with NaN.
  std::array<float, kLanes> lane_minima_ = {};
  float taken_up_to_ = 0;
  std::vector<Lead> leads_;
};

class BoundTable {
 public:
  explicit BoundTable(const Machine& machine);

  // Floats count tiles exactly up to this size.
  static bool Covers(const GemmShape& shape) {
    return std::max({shape.m, shape.n, shape.k, shape.batch}) <= 1 << 21;
  }

  void Add(const Tile& tile);

  // Writes a bound for each tile, in the order added.
  // Requires Covers(shape), and at most kMaxTileCount tiles under any of them.
  void Compute(const GemmShape& shape, Bounds& bounds) const;

  // Tiles are stored term by term in groups, one to each lane of a vector.

  struct alignas(32) Group {
    float inverse_m[kLanes];
    float inverse_n[kLanes];
    float inverse_k[kLanes];
    float k[kLanes];
    float volume[kLanes];
    float split_cus[kLanes];        // split <= split_cus / tiles
    float splits_per_step[kLanes];  // split <= splits_per_step * K steps
    float merge_cycles[kLanes];
    float store_cycles[kLanes];
    float wasted_step_cycles[kLanes];  // "Wasted" terms scale with the waste.
    float fixed_step_cycles[kLanes];
    float wasted_end_cycles[kLanes];
    float bias[kLanes];
  };

 private:
  Machine machine_;
  std::vector<Group> groups_;
  size_t size_ = 0;
};

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_BOUND_H_
