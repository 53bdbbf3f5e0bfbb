#include "tileplan/kernel_table.h"

#include <algorithm>

namespace tileplan {
namespace {

template <typename Ranges>
const auto& RangeOf(const Ranges& ranges, int64_t m) {
  return *std::partition_point(
      ranges.begin(), ranges.end() - 1,
      [m](const auto& range) { return range.max_m() < m; });
}

}  // namespace

TableRow KernelTable::Lookup(int64_t m) const {
  const int32_t index = RangeOf(response_.ranges(), m).config_index();
  TableRow row = {
      .config = &response_.configs(index),
      .group_size = RangeOf(response_.group_ranges(), m).group_size()};
  if (!response_.candidate_indices().empty()) {
    row.candidate_index = response_.candidate_indices(index);
  }
  return row;
}

}  // namespace tileplan
