// Puts a sharded tensor back together: read each primary cell, concatenate
// along the cutting axes from last to first, and trim any padding. Doing that
// to the shards of a tensor gives the tensor.

#ifndef TILEPLAN_SERVER_LAYOUT_COMPOSE_H_
#define TILEPLAN_SERVER_LAYOUT_COMPOSE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/layout/shard.h"

namespace tileplan {

struct ComposeSpec {
  Dims mesh;                // May be empty if there is only one cell.
  Dims distribution_shape;  // Empty means the mesh, unless placements is too.
  std::vector<Placement> placements;
  std::vector<Dims> local_shapes;  // One for each cell, or none.
  std::optional<Dims> shape;       // Needed if shards are uneven or padded.
};

struct ComposeSource {
  int64_t cell = 0;
  int64_t device_index = 0;
};

// Each group's pieces are joined in order, and take the place of its first.
struct Concatenation {
  int64_t axis = 0;
  int64_t dim = 0;  // As given, if the tensor's rank is unknown.
  std::vector<Dims> cell_groups;
};

struct ComposePlan {
  std::vector<ComposeSource> sources;
  std::vector<Concatenation> steps;
  std::optional<Dims> shape;  // What to trim the result to, if known.
};

absl::StatusOr<ComposePlan> PlanCompose(const ComposeSpec& spec,
                                        WorkBudget& budget);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_LAYOUT_COMPOSE_H_
