#include "server/layout/shard.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// Narrows a range to piece `index` of `count`, each ⌈length / count⌉ long while
// anything is left.
void Narrow(int64_t index, int64_t count, int64_t& offset, int64_t& length) {
  const int64_t piece = CeilDiv(length, count);
  const int64_t skipped =
      std::min(length, CheckedProduct(index, piece).value_or(length));
  offset += skipped;
  length = std::min(piece, length - skipped);
}

absl::Status UnevenSplitError(int64_t length, int64_t pieces) {
  return FieldError(
      Reason::kUnevenSplit, "",
      absl::StrFormat(
          "is %d, which %d shards do not divide; the next length "
          "that works is %d, or set uneven_policy to CHUNK or PAD",
          length, pieces,
          static_cast<uint64_t>(length) + (pieces - length % pieces)));
}

}  // namespace

absl::Status CheckPlacementCount(const Distribution& distribution,
                                 const std::vector<Placement>& placements) {
  const Dims& extents = distribution.shape();
  if (placements.size() == extents.size()) return absl::OkStatus();
  return InvalidField(
      "placements",
      absl::StrFormat("has %d entries; give %d, one for each axis of %s",
                      placements.size(), extents.size(), ToString(extents)));
}

bool IsPrimary(const Dims& coordinates,
               const std::vector<Placement>& placements) {
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    if (!placements[axis] && coordinates[axis] != 0) return false;
  }
  return true;
}

absl::Status CheckAlignment(UnevenPolicy policy, int64_t alignment) {
  TILEPLAN_RETURN_IF_ERROR(CheckAtLeast("alignment", alignment, 1));
  if (alignment == 1 || policy == UnevenPolicy::kPad) return absl::OkStatus();
  return InvalidField(
      "alignment",
      absl::StrFormat("is %d, but only padding can align shards; set "
                      "uneven_policy to PAD, or leave alignment unset",
                      alignment));
}

absl::StatusOr<int64_t> LengthToCut(int64_t length, int64_t pieces,
                                    UnevenPolicy policy, int64_t alignment) {
  if (policy == UnevenPolicy::kStrict && !Divides(pieces, length)) {
    return UnevenSplitError(length, pieces);
  }
  if (policy != UnevenPolicy::kPad) return length;
  const std::optional<int64_t> multiple = CheckedProduct(alignment, pieces);
  if (multiple) return RoundUpSize(length, *multiple);
  return FieldError(
      Reason::kOverflow, "",
      absl::StrFormat("cannot be padded for %d shards with alignment %d within "
                      "64 bits; use a smaller alignment",
                      pieces, alignment));
}

ShardPlan::ShardPlan(Dims shape, Distribution distribution)
    : shape_(std::move(shape)),
      padded_shape_(shape_),
      distribution_(std::move(distribution)) {}

absl::StatusOr<ShardPlan> ShardPlan::Make(const ShardSpec& spec) {
  TILEPLAN_RETURN_IF_ERROR(CheckDims("shape", spec.shape, 0));
  TILEPLAN_RETURN_IF_ERROR(CheckAlignment(spec.policy, spec.alignment));
  TILEPLAN_ASSIGN_OR_RETURN(
      Distribution distribution,
      Distribution::Make(spec.mesh, spec.distribution_shape));
  ShardPlan plan(spec.shape, std::move(distribution));
  const Dims& extents = plan.distribution_.shape();
  TILEPLAN_RETURN_IF_ERROR(
      CheckPlacementCount(plan.distribution_, spec.placements));

  Dims pieces(spec.shape.size(), 0);  // 0 where no axis cuts.
  plan.placements_ = spec.placements;
  for (int64_t axis = 0; axis < std::ssize(extents); ++axis) {
    Placement& placement = plan.placements_[axis];
    if (!placement) continue;
    TILEPLAN_ASSIGN_WITHIN(Indexed("placements", axis) + ".shard_dim",
                           const size_t dim,
                           NormalizeDim(*placement, spec.shape.size()));
    placement = dim;
    pieces[dim] = std::max<int64_t>(pieces[dim], 1) * extents[axis];
  }
  for (int64_t dim = 0; dim < std::ssize(pieces); ++dim) {
    if (pieces[dim] == 0) continue;
    TILEPLAN_ASSIGN_WITHIN(
        Indexed("shape", dim), plan.padded_shape_[dim],
        LengthToCut(spec.shape[dim], pieces[dim], spec.policy, spec.alignment));
  }
  return plan;
}

// Cuts the padded tensor, and then tells the real part from the padding.
Shard ShardPlan::ShardOf(int64_t cell) const {
  Shard shard = {.device_index = distribution_.DeviceOf(cell),
                 .offsets = Dims(shape_.size(), 0),
                 .sizes = padded_shape_,
                 .pad_widths = Dims(shape_.size(), 0)};
  const Dims coordinates = distribution_.Coordinates(cell);
  shard.primary = IsPrimary(coordinates, placements_);
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    if (const Placement& dim = placements_[axis]) {
      Narrow(coordinates[axis], distribution_.shape()[axis],
             shard.offsets[*dim], shard.sizes[*dim]);
    }
  }
  for (size_t dim = 0; dim < shape_.size(); ++dim) {
    const int64_t real_size = std::clamp<int64_t>(
        shape_[dim] - shard.offsets[dim], 0, shard.sizes[dim]);
    shard.pad_widths[dim] = shard.sizes[dim] - real_size;
    shard.sizes[dim] = real_size;
    if (real_size == 0) shard.offsets[dim] = shape_[dim];
  }
  return shard;
}

}  // namespace tileplan
