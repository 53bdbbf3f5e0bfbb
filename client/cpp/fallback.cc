#include "client/cpp/fallback.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace tileplan::internal {
namespace {

// How many times larger or smaller a side is than the usual one, or than the
// problem's own size if that is less.
double Misfit(int64_t side, int64_t usual_side, int64_t problem_size) {
  const auto wanted =
      static_cast<double>(std::clamp<int64_t>(problem_size, 1, usual_side));
  const auto actual = static_cast<double>(std::max<int64_t>(side, 1));
  return std::max(actual / wanted, wanted / actual);
}

// 128x128x64 fits the smallest LDS, 64 KiB, with any operands up to 32 bits.
std::vector<int32_t> Order(const v1::Selection& selection,
                           const v1::Problem& problem) {
  std::vector<int32_t> indices(selection.candidates_size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, {}, [&](int32_t index) {
    const v1::Mnk& tile = selection.candidates(index).tile();
    return Misfit(tile.m(), 128, problem.m()) *
           Misfit(tile.n(), 128, problem.n()) *
           Misfit(tile.k(), 64, problem.k());
  });
  return indices;
}

}  // namespace

v1::SelectKernelsResponse Fallback(const v1::SelectKernelsRequest& request) {
  v1::SelectKernelsResponse response;
  for (const v1::Problem& problem : request.problems()) {
    std::vector<int32_t> indices = Order(request.selection(), problem);
    indices.resize(
        std::clamp(request.top_k(), 1, request.selection().candidates_size()));
    v1::Ranking& ranking = *response.add_rankings();
    for (const int32_t index : indices) {
      v1::Choice& choice = *ranking.add_choices();
      *choice.mutable_config() = request.selection().candidates(index);
      choice.set_candidate_index(index);
    }
  }
  return response;
}

v1::PlanKernelTableResponse Fallback(
    const v1::PlanKernelTableRequest& request) {
  const int32_t index = Order(request.selection(), request.problem()).front();
  v1::PlanKernelTableResponse response;
  *response.add_configs() = request.selection().candidates(index);
  response.add_candidate_indices(index);
  response.add_ranges()->set_max_m(request.problem().m());
  v1::PlanKernelTableResponse::GroupRange& groups =
      *response.add_group_ranges();
  groups.set_max_m(request.problem().m());
  groups.set_group_size(1);
  return response;
}

}  // namespace tileplan::internal
