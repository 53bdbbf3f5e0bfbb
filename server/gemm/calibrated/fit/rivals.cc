#include "server/gemm/calibrated/fit/rivals.h"

#include <algorithm>
#include <set>

#include "server/gemm/kernels/triton/launch_limits.h"

namespace tileplan::calibrated {

ListKey ListOf(const Case& each) {
  const GemmFormat& format = each.timed.problem.format;
  return {each.file, each.timed.board.profile->arch, each.family,
          Bits(format.a.type), Bits(format.b.type)};
}

ConfigKey LaunchedAs(const Problem& problem, const KernelConfig& config) {
  ConfigKey key(config);
  if (IsScaled(problem.format)) key.tile.k = problem.format.scale_block_k;
  return key;
}

bool IsEnginesWinner(const Case& each) {
  return each.is_winner && IsTriton(each.timed.kernel) &&
         (each.source.starts_with("vllm") || each.source.starts_with("sglang"));
}

Rivals::Rivals(std::span<const Case* const> cases) {
  std::map<ListKey, std::set<ConfigKey>> lists;
  for (const Case* each : cases) {
    if (each->is_winner)
      lists[ListOf(*each)].emplace(each->timed.timings[0].config);
  }
  for (const auto& [list, keys] : lists) {
    std::vector<KernelConfig> configs;
    for (const ConfigKey& key : keys) {
      configs.push_back({.tile = key.tile,
                         .num_warps = key.num_warps,
                         .num_stages = key.num_stages,
                         .split_k = key.split_k});
    }
    listed_.emplace(list, CandidateSet(std::move(configs)));
  }
}

std::vector<KernelConfig> Rivals::Tried(const Case& winner) const {
  const std::vector<KernelConfig>& listed = Listed(winner).configs();
  const kernels::Target target(winner.timed.board.Select(winner.timed.kernel));
  if (!IsEnginesWinner(winner) || target.is_nvidia) return listed;

  const auto least = [&](auto side) {
    return side(std::ranges::min(listed, {}, side));
  };
  const int64_t least_m =
      least([](const KernelConfig& config) { return config.tile.m; });
  const int64_t least_n =
      least([](const KernelConfig& config) { return config.tile.n; });
  const auto [fewest, most] =
      std::ranges::minmax(listed, {}, &KernelConfig::num_warps);
  const GemmFormat& format = winner.timed.problem.format;
  std::vector<KernelConfig> tried;
  for (KernelConfig config : CandidateSet::Pow2().configs()) {
    const auto [m, n, k] = config.tile;
    const bool is_tried_depth =
        IsScaled(format) ? k == format.scale_block_k
                         : k <= 256 && k * Bits(format.a.type) >= 256;
    if (m < least_m || n < least_n || !is_tried_depth) continue;
    config.num_stages = 2;
    config.split_k = 1;
    for (config.num_warps = 1; config.num_warps <= std::min(most.num_warps, 8);
         config.num_warps *= 2) {
      if (config.num_warps >= fewest.num_warps &&
          !kernels::CheckLaunch(target, format, config))
        tried.push_back(config);
    }
  }
  return tried;
}

}  // namespace tileplan::calibrated
