#include "server/gemm/origami/mapping.h"

#include <algorithm>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/gemm/origami/bands.h"

namespace tileplan::origami {
namespace {

// An output this narrow is taken as one band. Fitted.
constexpr int64_t kNarrowOutputColumns = 8;

// Beyond these, upstream's search overflows.
constexpr int64_t kMaxSearchedCount = int64_t{1} << 24;
constexpr double kMaxLoads = INT32_MAX;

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
  absl::InlinedVector<double, 16> loads(widths.size());
  CountLoads(machine, layout, widths, loads);
  if (std::ranges::max(loads) > kMaxLoads) return TooLargeToMap(layout);
  return WorkgroupMapping{
      .wgm = widths[std::ranges::min_element(loads) - loads.begin()],
      .wgmxcc = machine.die_count};
}

}  // namespace tileplan::origami
