#include "server/layout/compose.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// The layout that the shards came from, as a chunked cut of `shape`.
absl::StatusOr<ShardSpec> Topology(const ComposeSpec& spec) {
  ShardSpec topology = {.mesh = spec.mesh,
                        .distribution_shape = spec.distribution_shape,
                        .placements = spec.placements,
                        .policy = UnevenPolicy::kChunk};
  const bool undistributed =
      spec.distribution_shape.empty() &&
      (spec.placements.empty() ||
       (spec.mesh.empty() && spec.placements.size() == 1));
  if (undistributed || spec.distribution_shape == Dims{1}) {
    if (spec.mesh.empty()) topology.mesh = {1};
    topology.distribution_shape = {1};
    if (spec.placements.empty()) topology.placements = {std::nullopt};
  } else if (spec.mesh.empty()) {
    return FieldError(
        Reason::kNoMesh, "mesh",
        "is unset, so the cells cannot be mapped to devices; give "
        "the mesh that the tensor was distributed on");
  }
  return topology;
}

// Equal shards may hold padding, which a smaller `shape` trims.
absl::StatusOr<Dims> ShapeOfEqualShards(const ComposeSpec& spec,
                                        const ShardPlan& plan) {
  Dims joined = spec.local_shapes[0];
  std::vector<bool> is_cut(joined.size());
  for (size_t axis = 0; axis < plan.placements().size(); ++axis) {
    const Placement& dim = plan.placements()[axis];
    if (!dim) continue;
    const auto length =
        CheckedProduct(joined[*dim], plan.distribution().shape()[axis]);
    if (!length) {
      return FieldError(Reason::kOverflow, "local_shapes",
                        "add up to more than 64 bits hold; use smaller ones");
    }
    joined[*dim] = *length;
    is_cut[*dim] = true;
  }
  const Dims shape = spec.shape.value_or(joined);
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (is_cut[dim] ? shape[dim] <= joined[dim] : shape[dim] == joined[dim])
      continue;
    return InvalidField(Indexed("shape.dims", dim),
                        absl::StrFormat("is %d, but the shards hold %d; give "
                                        "the shape that they were cut from",
                                        shape[dim], joined[dim]));
  }
  return shape;
}

// Unequal shards can only be chunks of the caller's shape.
absl::StatusOr<Dims> ShapeOfChunks(const ComposeSpec& spec,
                                   const ShardPlan& plan) {
  if (!spec.shape) {
    return InvalidField(
        "shape",
        "is unset, and the shards differ in shape; give the whole tensor's");
  }
  for (int64_t cell = 0; cell < std::ssize(spec.local_shapes); ++cell) {
    const Dims expected = plan.ShardOf(cell).sizes;
    if (spec.local_shapes[cell] == expected) continue;
    return InvalidField(
        Indexed("local_shapes", cell),
        absl::StrFormat(
            "is %s, but that chunk of %s is %s; give the shards in cell order",
            ToString(spec.local_shapes[cell]), ToString(*spec.shape),
            ToString(expected)));
  }
  return *spec.shape;
}

absl::Status CheckShapes(const ComposeSpec& spec, const Dims& reference,
                         int64_t cell_count) {
  if (spec.shape)
    TILEPLAN_RETURN_IF_ERROR(CheckDims("shape.dims", *spec.shape, 0));
  if (!spec.local_shapes.empty() &&
      std::ssize(spec.local_shapes) != cell_count) {
    return InvalidField(
        "local_shapes",
        absl::StrFormat("has %d entries; give %d, one for each cell",
                        spec.local_shapes.size(), cell_count));
  }
  for (size_t cell = 0; cell < spec.local_shapes.size(); ++cell) {
    const Dims& local = spec.local_shapes[cell];
    const absl::Status status =
        local.size() == reference.size()
            ? CheckDims("dims", local, 0)
            : InvalidField(
                  "", absl::StrFormat(
                          "has rank %d; give every shape the same rank, %d",
                          local.size(), reference.size()));
    if (!status.ok()) return Within(Indexed("local_shapes", cell), status);
  }
  return absl::OkStatus();
}

// Primary cells are in row-major order, so each step joins neighbours.
ComposePlan JoinCells(const Distribution& distribution,
                      const std::vector<Placement>& placements) {
  ComposePlan plan;
  Dims pieces;
  for (int64_t cell = 0; cell < distribution.cell_count(); ++cell) {
    if (!IsPrimary(distribution.Coordinates(cell), placements)) continue;
    plan.sources.push_back({cell, distribution.DeviceOf(cell)});
    pieces.push_back(cell);
  }
  for (int64_t axis = std::ssize(placements) - 1; axis >= 0; --axis) {
    const int64_t extent = distribution.shape()[axis];
    const Placement& dim = placements[axis];
    if (!dim || extent == 1) continue;
    Concatenation step = {axis, *dim};
    Dims joined;
    for (auto first = pieces.begin(); first != pieces.end(); first += extent) {
      step.cell_groups.emplace_back(first, first + extent);
      joined.push_back(*first);
    }
    pieces = joined;
    plan.steps.push_back(std::move(step));
  }
  return plan;
}

}  // namespace

absl::StatusOr<ComposePlan> PlanCompose(const ComposeSpec& spec,
                                        WorkBudget& budget) {
  TILEPLAN_ASSIGN_OR_RETURN(ShardSpec topology, Topology(spec));
  TILEPLAN_ASSIGN_OR_RETURN(
      const Distribution distribution,
      Distribution::Make(topology.mesh, topology.distribution_shape));
  TILEPLAN_RETURN_IF_ERROR(
      CheckPlacementCount(distribution, topology.placements));
  TILEPLAN_RETURN_IF_ERROR(
      budget.Spend(distribution.cell_count() * std::ssize(topology.placements),
                   "ordering the shards"));
  if (!spec.shape && spec.local_shapes.empty()) {
    return JoinCells(distribution, topology.placements);
  }

  topology.shape = spec.shape ? *spec.shape : spec.local_shapes[0];
  TILEPLAN_RETURN_IF_ERROR(
      CheckShapes(spec, topology.shape, distribution.cell_count()));
  TILEPLAN_ASSIGN_OR_RETURN(const ShardPlan cut, ShardPlan::Make(topology));
  ComposePlan plan = JoinCells(distribution, cut.placements());
  plan.shape = spec.shape;
  if (!spec.local_shapes.empty()) {
    const bool equal =
        std::ranges::count(spec.local_shapes, spec.local_shapes[0]) ==
        distribution.cell_count();
    TILEPLAN_ASSIGN_OR_RETURN(plan.shape, equal ? ShapeOfEqualShards(spec, cut)
                                                : ShapeOfChunks(spec, cut));
  }
  return plan;
}

}  // namespace tileplan
