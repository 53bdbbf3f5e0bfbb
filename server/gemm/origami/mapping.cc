#include "server/gemm/origami/mapping.h"

#include <algorithm>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan::origami {
namespace {

// An output this narrow is taken as one band. Fitted.
constexpr int64_t kNarrowOutputColumns = 8;

// Beyond these, upstream's search overflows.
constexpr int64_t kMaxSearchedCount = int64_t{1} << 24;
constexpr int64_t kMaxCost = (int64_t{1} << 31) - 1;

constexpr int64_t kRunsPerWorkUnit = 4;

// The mappings that need no search.
std::optional<WorkgroupMapping> MapByRule(const Machine& machine,
                                          const GridLayout& layout) {
  const Tiling& tiling = layout.tiling;
  const int64_t tiles = tiling.per_batch;
  const int64_t dies = machine.die_count;
  const bool is_line = tiling.rows == 1 || tiling.columns == 1;
  const WorkgroupMapping as_dealt = {1, 0, 0};
  const WorkgroupMapping grouped_by_die = {1, dies, 0};

  if (layout.a_streams && layout.b_streams) return grouped_by_die;
  if (layout.a_streams || layout.b_streams) {
    if (is_line) return WorkgroupMapping{1, 1, 0};
    // Tiles that read the same streamed data have to run together.
    const bool even = Divides(machine.cu_count, tiles) ||
                      (tiles < machine.cu_count && Divides(dies, tiles));
    return WorkgroupMapping{layout.a_streams ? tiling.columns : -tiling.rows,
                            dies, even ? TilesPerDie(machine, tiling) : 0};
  }
  if (layout.batch > 1) {
    if (tiles == 1 || tiling.total <= dies || Divides(dies, tiles)) {
      return as_dealt;
    }
    return WorkgroupMapping{1, dies, tiles * (machine.cus_per_die / tiles)};
  }
  const int64_t split = CeilDiv(layout.grid_size, tiles);
  if (Divides(dies, split) || (split == 1 && tiles <= dies)) return as_dealt;
  if (is_line) return grouped_by_die;
  if (tiles >= machine.cu_count && tiling.columns <= kNarrowOutputColumns) {
    return WorkgroupMapping{tiling.columns, dies, 0};
  }
  return std::nullopt;
}

// Tiles are numbered through bands of `width` columns, and row by row within a
// band. Numbers may run past the output's edge.
class Bands {
 public:
  Bands(const Tiling& tiling, int64_t width)
      : rows_(tiling.rows),
        width_(width),
        edge_band_(CeilDiv(tiling.columns, width) - 1),
        edge_width_(tiling.columns - edge_band_ * width) {}

  struct Footprint {
    int64_t rows;
    int64_t columns;
  };

  // Upstream's count of the rows and columns that tiles first...last touch.
  Footprint Touched(int64_t first, int64_t last) const {
    const Place from = Locate(first);
    const Place to = Locate(last);
    const int64_t last_row =
        std::min(FloorDiv(from.offset + last - first, from.width), rows_ - 1);
    const int64_t height = last_row - from.row + 1;
    if (from.band == to.band) {
      const bool is_flat = height >= 0 && height <= 2;
      return {to.row - from.row + 1,
              is_flat ? std::min(last - first + 1, from.width) : from.width};
    }
    const int64_t whole_bands = to.band - from.band - 1;
    const int64_t rows = height + to.row + 1;
    const int64_t head = height == 0 || height == 1
                             ? from.width - Remainder(first, from.width)
                             : from.width;
    const int64_t tail = to.row == 0 ? to.offset + 1 : to.width;
    return {whole_bands == 0 && rows >= 0 && rows <= rows_ ? rows : rows_,
            head + whole_bands * width_ + tail};
  }

 private:
  struct Place {
    int64_t band;
    int64_t width;
    int64_t offset;
    int64_t row;
  };

  Place Locate(int64_t tile) const {
    const int64_t band = FloorDiv(tile, rows_ * width_);
    const int64_t offset = tile - band * rows_ * width_;
    const int64_t width = band == edge_band_ ? edge_width_ : width_;
    return {band, width, offset, FloorDiv(offset, width)};
  }

  int64_t rows_;
  int64_t width_;
  int64_t edge_band_;
  int64_t edge_width_;
};

int64_t Rounds(const Machine& machine, const GridLayout& layout) {
  return CeilDiv(std::max(layout.grid_size, layout.tiling.per_batch),
                 machine.cu_count);
}

// Elements of A and B that the dies load for one K, summed over every run of
// workgroups that a die takes. Stops early once past kMaxCost.
int64_t LoadCost(const Machine& machine, const GridLayout& layout,
                 int64_t width) {
  const Bands bands(layout.tiling, width);
  const int64_t cus = machine.cus_per_die;
  const int64_t split = CeilDiv(layout.grid_size, layout.tiling.per_batch);
  const int64_t rounds = Rounds(machine, layout);
  const int64_t workgroups = rounds * split * layout.tiling.per_batch;
  const int64_t per_die = workgroups / machine.die_count;
  const int64_t fuller_dies = workgroups % machine.die_count;
  const int64_t last_length = per_die % cus == 0 ? cus : per_die % cus;

  int64_t cost = 0;
  for (int64_t die = 0; die < std::min(machine.die_count, workgroups); ++die) {
    for (int64_t round = 0; round < rounds; ++round) {
      const int64_t start =
          round * cus + per_die * die + std::min(die, fuller_dies);
      const int64_t length = (round == rounds - 1 ? last_length : cus) +
                             (die < fuller_dies ? 1 : 0);
      const auto [rows, columns] = bands.Touched(
          FloorDiv(start, split), FloorDiv(start + length - 1, split));
      cost += rows * layout.tile.m + columns * layout.tile.n;
      if (cost > kMaxCost) return cost;
    }
  }
  return cost;
}

// Narrowest first: the divisors of `widest`, and a few small numbers.
absl::InlinedVector<int64_t, 16> WidthsToTry(int64_t widest) {
  absl::InlinedVector<int64_t, 16> widths;
  for (int64_t width = 1; width <= widest; ++width) {
    if (width <= 4 || width == 6 || width == 8 || Divides(width, widest)) {
      widths.push_back(width);
    }
  }
  return widths;
}

absl::Status TooLargeToMap(const GridLayout& layout) {
  return FieldError(
      Reason::kOverflow, "",
      absl::StrFormat("has %d tiles of %s on a grid of %d, too many to search "
                      "for a workgroup mapping; split the problem",
                      layout.tiling.per_batch, ToString(layout.tile),
                      layout.grid_size));
}

}  // namespace

int64_t TilesPerDie(const Machine& machine, const Tiling& tiling) {
  return std::min(CeilDiv(tiling.per_batch, machine.die_count),
                  machine.cus_per_die);
}

absl::StatusOr<WorkgroupMapping> MapWorkgroups(const Machine& machine,
                                               const GridLayout& layout,
                                               WorkBudget& budget) {
  if (const auto mapping = MapByRule(machine, layout)) return *mapping;
  if (std::max(layout.tiling.per_batch, layout.grid_size) > kMaxSearchedCount) {
    return TooLargeToMap(layout);
  }
  const auto widths = WidthsToTry(
      std::min(layout.tiling.columns, TilesPerDie(machine, layout.tiling)));
  const int64_t runs =
      std::ssize(widths) * Rounds(machine, layout) * machine.die_count;
  TILEPLAN_RETURN_IF_ERROR(budget.Spend(CeilDiv(runs, kRunsPerWorkUnit),
                                        "searching for a workgroup mapping"));
  WorkgroupMapping best = {.wgmxcc = machine.die_count};
  int64_t best_cost = kMaxCost + 1;
  for (const int64_t width : widths) {
    const int64_t cost = LoadCost(machine, layout, width);
    if (cost > kMaxCost) return TooLargeToMap(layout);
    if (cost < best_cost) {
      best_cost = cost;
      best.wgm = width;
    }
  }
  return best;
}

}  // namespace tileplan::origami
