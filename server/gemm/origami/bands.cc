// Counts are whole numbers held in doubles, and choices have no branches, so
// that the compiler can take several runs in one instruction.

#include "server/gemm/origami/bands.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/base/arithmetic.h"
#include "server/base/vectors.h"

namespace tileplan::origami {
namespace {

// ⌊count / divisor⌋. Adding a half keeps rounding away from any integer, while
// count is below 2^50.
double Quotient(double count, double inverse_divisor) {
  return std::floor((count + 0.5) * inverse_divisor);
}

// Numbers may run past the output's edge.
class Bands {
 public:
  Bands(const Tiling& tiling, int64_t width)
      : rows_(Real(tiling.rows)),
        width_(Real(width)),
        edge_band_(Real(CeilDiv(tiling.columns, width) - 1)),
        edge_width_(Real(tiling.columns) - edge_band_ * width_) {}

  struct Footprint {
    double rows;
    double columns;
  };

  // Upstream's count of the rows and columns that tiles first...last touch.
  Footprint Touched(double first, double last) const {
    const Place from = Locate(first);
    const Place to = Locate(last);
    const double last_row = std::min(
        Quotient(from.offset + last - first, from.inverse_width), rows_ - 1);
    const double height = last_row - from.row + 1;
    const bool is_flat = std::abs(height - 1) <= 1;
    const Footprint in_one_band = {
        to.row - from.row + 1,
        is_flat ? std::min(last - first + 1, from.width) : from.width};

    const double whole_bands = to.band - from.band - 1;
    const double rows = height + to.row + 1;
    const double skipped =
        first - from.width * Quotient(first, from.inverse_width);
    const double head = from.width - (std::abs(height - 0.5) < 1 ? skipped : 0);
    const double tail = to.row == 0 ? to.offset + 1 : to.width;
    const bool has_rows_apart =
        (whole_bands == 0) & (rows >= 0) & (rows <= rows_);
    const Footprint across_bands = {has_rows_apart ? rows : rows_,
                                    head + whole_bands * width_ + tail};
    return {whole_bands < 0 ? in_one_band.rows : across_bands.rows,
            whole_bands < 0 ? in_one_band.columns : across_bands.columns};
  }

 private:
  struct Place {
    double band;
    double width;
    double inverse_width;
    double offset;
    double row;
  };

  Place Locate(double tile) const {
    const double band = Quotient(tile, inverse_area_);
    const double offset = tile - band * rows_ * width_;
    const double inverse_width =
        band == edge_band_ ? inverse_edge_width_ : inverse_width_;
    return {band, band == edge_band_ ? edge_width_ : width_, inverse_width,
            offset, Quotient(offset, inverse_width)};
  }

  double rows_;
  double width_;
  double edge_band_;
  double edge_width_;
  double inverse_area_ = 1 / (rows_ * width_);
  double inverse_width_ = 1 / width_;
  double inverse_edge_width_ = 1 / edge_width_;
};

// Some runs of workgroups, each by its first and last tile.
struct Runs {
  static constexpr int kMost = 128;

  double Loads(const Bands bands, const Mnk& tile) const {
    const double tile_m = Real(tile.m);
    const double tile_n = Real(tile.n);
    double loads[kMost];
    for (int i = 0; i < count; ++i) {
      const auto [rows, columns] = bands.Touched(first[i], last[i]);
      loads[i] = rows * tile_m + columns * tile_n;
    }
    return std::reduce(loads, loads + count);
  }

  double first[kMost];
  double last[kMost];
  int count = 0;
};

}  // namespace

int64_t Rounds(const Machine& machine, const GridLayout& layout) {
  return CeilDiv(std::max(layout.grid_size, layout.tiling.per_batch),
                 machine.cu_count);
}

void CountLoads(const Machine& machine, const GridLayout& layout,
                std::span<const int64_t> widths, std::span<double> loads) {
  const int64_t cus = machine.cus_per_die;
  const int64_t split = CeilDiv(layout.grid_size, layout.tiling.per_batch);
  const int64_t rounds = Rounds(machine, layout);
  const int64_t workgroups = rounds * split * layout.tiling.per_batch;
  const int64_t per_die = workgroups / machine.die_count;
  const int64_t fuller_dies = workgroups % machine.die_count;
  const int64_t last_length = per_die % cus == 0 ? cus : per_die % cus;
  const double inverse_split = 1 / Real(split);

  std::ranges::fill(loads, 0);
  Vectorized([&] {
    Runs runs;
    const int64_t dies = std::min(machine.die_count, workgroups);
    for (int64_t die = 0; die < dies; ++die) {
      for (int64_t round = 0; round < rounds; ++round) {
        const int64_t start =
            round * cus + per_die * die + std::min(die, fuller_dies);
        const int64_t length = (round == rounds - 1 ? last_length : cus) +
                               (die < fuller_dies ? 1 : 0);
        runs.first[runs.count] = Quotient(Real(start), inverse_split);
        runs.last[runs.count] =
            Quotient(Real(start + length - 1), inverse_split);
        const bool is_last = die == dies - 1 && round == rounds - 1;
        if (++runs.count < Runs::kMost && !is_last) continue;
        for (size_t i = 0; i < widths.size(); ++i)
          loads[i] += runs.Loads({layout.tiling, widths[i]}, layout.tile);
        runs.count = 0;
      }
    }
  });
}

}  // namespace tileplan::origami
