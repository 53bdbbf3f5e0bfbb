#include "server/export/aiter_kernels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <tuple>
#include <utility>

#include "re2/re2.h"
#include "server/base/arithmetic.h"
#include "server/base/portable_math.h"

namespace tileplan::exports {
namespace {

// These were chosen on aiter's own tables, with each weight left out in turn.
constexpr size_t kVoterCount = 7;
constexpr double kPerOctaveOfOutput =
    2;  // Its size decides how many CUs have work.
constexpr double kPerOctaveOfK = 0.5;

double Octaves(int64_t size) {
  return PortableLog(Real(size)) / std::numbers::ln2;
}

// So that what is equal on paper is a tie.
double Rounded(double value) { return std::round(value * 1e9) / 1e9; }

}  // namespace

std::optional<CkKernel> CkKernel::Named(absl::string_view name) {
  static const LazyRE2 kName = {
      R"(\w*_1x128x128_\d+x([1-9]\d{0,3})x([1-9]\d{0,3})x([1-9]\d{0,3})_(?:\w*_)?v([13]))"};
  constexpr size_t kMaxNameBytes = 256;
  CkKernel kernel = {std::string(name)};
  if (name.size() > kMaxNameBytes ||
      !RE2::FullMatch(kernel.name, *kName, &kernel.tile.m, &kernel.tile.n,
                      &kernel.tile.k, &kernel.pipeline))
    return std::nullopt;
  return kernel;
}

// From CK's IsSupportedArgument and CheckValidity. A plain kernel pads every
// side, and the third pipeline fetches two steps ahead.
bool CkKernel::Runs(int64_t n, int64_t k, bool is_preshuffled) const {
  return (!is_preshuffled || (n % tile.n == 0 && k % tile.k == 0)) &&
         (pipeline != 3 || k > 2 * tile.k);
}

TunedRow::TunedRow(int64_t m, int64_t n, int64_t k, CkKernel kernel,
                   std::string kernel_id)
    : shape{m, n, k},
      kernel(std::move(kernel)),
      kernel_id(std::move(kernel_id)),
      m_octaves(Octaves(std::max<int64_t>(m, 16))),
      n_octaves(Octaves(n)),
      k_octaves(Octaves(k)) {}

KernelPoll::KernelPoll(std::span<const TunedRow> rows, int64_t n, int64_t k,
                       bool is_preshuffled)
    : n_octaves_(Octaves(n)), k_octaves_(Octaves(k)) {
  std::map<std::pair<int64_t, int64_t>, std::vector<const TunedRow*>> by_weight;
  for (const TunedRow& row : rows) {
    if (row.kernel.Runs(n, k, is_preshuffled))
      by_weight[{row.shape.n, row.shape.k}].push_back(&row);
  }
  for (auto& [weight, its_rows] : by_weight) {
    std::ranges::sort(its_rows, {}, &TunedRow::shape);
    by_weight_.push_back(std::move(its_rows));
  }
}

const TunedRow& KernelPoll::Choose(int64_t m) const {
  const auto distance = [&, m_octaves = Octaves(m)](const TunedRow* row) {
    const double more_rows = row->m_octaves - m_octaves;
    return Rounded(kPerOctaveOfOutput *
                       std::abs(more_rows + row->n_octaves - n_octaves_) +
                   std::abs(more_rows) +
                   kPerOctaveOfK * std::abs(row->k_octaves - k_octaves_));
  };
  // A weight has one say, whether it has 13 rows or 4,000.
  std::vector<std::pair<double, const TunedRow*>> nearest;
  for (const std::vector<const TunedRow*>& rows : by_weight_) {
    const TunedRow* row = *std::ranges::min_element(rows, {}, distance);
    nearest.emplace_back(distance(row), row);
  }
  const auto voters_end = nearest.begin() + static_cast<ptrdiff_t>(std::min(
                                                nearest.size(), kVoterCount));
  std::ranges::partial_sort(nearest, voters_end, {}, [](const auto& each) {
    return std::tuple(each.first, each.second->shape.n, each.second->shape.k);
  });
  std::map<absl::string_view, std::pair<double, const TunedRow*>> votes;
  for (const auto& [away, row] : std::span(nearest.begin(), voters_end))
    votes.try_emplace(row->kernel.name, 0, row).first->second.first +=
        1 / ((1 + away) * (1 + away));
  return *std::ranges::max_element(votes, {}, [](const auto& each) {
            return Rounded(each.second.first);
          })->second.second;
}

}  // namespace tileplan::exports
