#include "server/gemm/calibrated/explain.h"

#include "absl/strings/str_cat.h"

namespace tileplan::calibrated {
namespace {

Resource LimitingResource(const TileCycles& tile, const GemmTime& time,
                          const Constants& constants) {
  if (2 * constants.launch_us > time.total_us) return Resource::kLaunch;
  if (time.memory_us > time.cu_us) return Resource::kDram;
  if (time.lone_cycles > time.busy_cycles) return Resource::kLatency;
  return tile.feed > tile.matrix ? Resource::kLds : Resource::kCompute;
}

}  // namespace

Explanation Explain(const Gemms& gemms, const TileWork& work, double row_blocks,
                    const Constants& constants) {
  Explanation out = {
      .breakdown = {{"launch_cycles"},
                    {"cu_cycles"},
                    {"memory_cycles"},
                    {"split_cycles"}},
      .terms = {{"row_blocks", row_blocks},
                {"residents", work.residents},
                {"spill_share", work.spill_share},
                {"step_bytes", work.a_bytes + work.b_bytes},
                {"peak_matrix_step_cycles", work.matrix_cycles}}};
  double longest_us = 0;
  for (const GemmWork& gemm : gemms) {
    const TileCycles tile = PriceTile(work, gemm.unaligned, constants);
    const GridWork grid = CountGrid(gemm, work, row_blocks);
    const GemmTime time = PriceGemm(gemm, work, tile, grid, constants);
    if (time.total_us > longest_us)
      out.limiting_resource = LimitingResource(tile, time, constants);
    longest_us = std::max(longest_us, time.total_us);

    // The overlapped time is shared out by the squares that make it up.
    const double both_us = Overlapped(time.cu_us, time.memory_us);
    const double parts_us[] = {
        constants.launch_us, time.cu_us * time.cu_us / both_us,
        time.memory_us * time.memory_us / both_us, time.split_us};
    for (size_t i = 0; i < std::size(parts_us); ++i)
      out.breakdown[i].value += parts_us[i] * gemm.core_mhz;

    const char* prefix = gemms.size() == 1         ? ""
                         : &gemm == &gemms.front() ? "up_"
                                                   : "down_";
    for (const Term& term :
         std::initializer_list<Term>{{"steps", grid.steps},
                                     {"matrix_step_cycles", tile.matrix},
                                     {"feed_step_cycles", tile.feed},
                                     {"tiles_per_cu", grid.mean_tiles},
                                     {"rounds", grid.mean_rounds},
                                     {"busy_cycles", time.busy_cycles},
                                     {"lone_cycles", time.lone_cycles},
                                     {"cu_us", time.cu_us},
                                     {"unique_us", gemm.unique_us},
                                     {"memory_us", time.memory_us}}) {
      out.terms.push_back({absl::StrCat(prefix, term.name), term.value});
    }
  }
  return out;
}

}  // namespace tileplan::calibrated
