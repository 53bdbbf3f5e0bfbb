#include "server/gemm/origami/schedule.h"

#include "server/base/error.h"
#include "server/gemm/origami/eligibility.h"
#include "server/gemm/origami/grid.h"
#include "server/gemm/origami/mapping.h"
#include "server/gemm/origami/ranking.h"
#include "server/gemm/origami/stagger.h"

namespace tileplan::origami {

absl::StatusOr<Schedule> PlanSchedule(const Machine& machine,
                                      const Problem& problem,
                                      const KernelConfig& config,
                                      const ScheduleOverrides& overrides,
                                      WorkBudget& budget) {
  TILEPLAN_RETURN_IF_ERROR(CheckTileCount(problem.shape, config.tile));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAtLeast("grid_size", overrides.grid_size.value_or(1), 1));
  if (overrides.stagger_wgm == 0) {
    return InvalidField("stagger_wgm",
                        "is 0; set it to a positive or a negative group width, "
                        "or leave it unset");
  }
  TILEPLAN_RETURN_IF_ERROR(
      budget.Spend(GridWork(machine, config), "choosing a grid"));

  const Tiling tiling = TileProblem(problem.shape, config.tile);
  const Reduction reduction = overrides.tree_reduction
                                  ? Reduction::kTree
                                  : ChooseReduction(machine, config, tiling);
  const CacheHints hints = ResolveHints(problem.format, problem.shape, config);
  const GridLayout layout = {
      .tile = config.tile,
      .tiling = tiling,
      .batch = problem.shape.batch,
      .grid_size = overrides.grid_size
                       ? *overrides.grid_size
                       : GridSize(machine, config, tiling, reduction),
      .a_streams = hints.a >= kStreamHint,
      .b_streams = hints.b >= kStreamHint,
  };
  TILEPLAN_ASSIGN_OR_RETURN(const WorkgroupMapping mapping,
                            MapWorkgroups(machine, layout, budget));
  return Schedule{
      .grid_size = layout.grid_size,
      .parallel_reduction = reduction == Reduction::kParallel,
      .mapping = mapping,
      .stagger = ChooseStagger(machine, problem.format, layout,
                               overrides.stagger_wgm.value_or(mapping.wgm)),
  };
}

}  // namespace tileplan::origami
