#include "server/gemm/subset.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

using Losses = std::vector<std::vector<double>>;

constexpr double kLeastGain = 1e-9;  // Above rounding, so that swapping ends.
constexpr int64_t kCellsPerWorkUnit = 32;
// A larger table gets fewer starts, so that together they cost about this much.
constexpr int64_t kWorkForStarts = 1 << 19;

// How the kept rows serve one column.
struct Cover {
  double best = 2 * kProhibitiveLoss;
  double second = 2 * kProhibitiveLoss;
  size_t best_place = 0;
};

std::vector<Cover> CoverColumns(const Losses& losses,
                                const std::vector<size_t>& kept) {
  std::vector<Cover> covers(losses[0].size());
  for (size_t place = 0; place < kept.size(); ++place) {
    for (size_t column = 0; column < covers.size(); ++column) {
      const double loss = losses[kept[place]][column];
      Cover& cover = covers[column];
      if (loss < cover.best) {
        cover = {loss, cover.best, place};
      } else {
        cover.second = std::min(cover.second, loss);
      }
    }
  }
  return covers;
}

// Makes the best single move: an addition if there is room, or else a swap.
// False if none gains.
bool Improve(const Losses& losses, size_t most, std::vector<size_t>& kept) {
  struct Move {
    double gain = kLeastGain;
    size_t row = 0;
    size_t place = 0;
  };
  const std::vector<Cover> covers = CoverColumns(losses, kept);
  Move addition;
  Move swap;
  for (size_t row = 0; row < losses.size(); ++row) {
    double gain = 0;
    std::vector<double> cost_to_drop(kept.size());
    for (size_t column = 0; column < covers.size(); ++column) {
      const Cover& cover = covers[column];
      const double loss = losses[row][column];
      gain += std::max(0.0, cover.best - loss);
      cost_to_drop[cover.best_place] +=
          std::clamp(loss, cover.best, cover.second) - cover.best;
    }
    if (gain > addition.gain) addition = {gain, row};
    for (size_t place = 0; place < kept.size(); ++place) {
      if (gain - cost_to_drop[place] > swap.gain)
        swap = {gain - cost_to_drop[place], row, place};
    }
  }
  if (kept.size() < most && addition.gain > kLeastGain) {
    kept.push_back(addition.row);
    return true;
  }
  if (swap.gain > kLeastGain) kept[swap.place] = swap.row;
  return swap.gain > kLeastGain;
}

double TotalLoss(const Losses& losses, const std::vector<size_t>& kept) {
  double total = 0;
  for (const Cover& cover : CoverColumns(losses, kept)) total += cover.best;
  return total;
}

}  // namespace

absl::StatusOr<std::vector<size_t>> ChooseSubset(const Losses& losses,
                                                 size_t most,
                                                 WorkBudget& budget) {
  const int64_t row_count = std::ssize(losses);
  const int64_t move_work =
      CeilDiv(row_count * std::ssize(losses[0]), kCellsPerWorkUnit);
  const int64_t start_count = std::clamp<int64_t>(
      kWorkForStarts / (move_work * static_cast<int64_t>(most)), 1, row_count);
  std::vector<size_t> best;
  for (int64_t start = 0; start < start_count; ++start) {
    std::vector<size_t> kept = {
        static_cast<size_t>(start * row_count / start_count)};
    do {
      TILEPLAN_RETURN_IF_ERROR(
          budget.Spend(move_work, "choosing the configs to keep"));
    } while (Improve(losses, most, kept));
    if (start == 0 || TotalLoss(losses, kept) < TotalLoss(losses, best))
      best = kept;
  }
  std::ranges::sort(best);
  return best;
}

}  // namespace tileplan
