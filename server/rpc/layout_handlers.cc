#include "google/protobuf/io/coded_stream.h"
#include "server/base/error.h"
#include "server/layout/padding.h"
#include "server/layout/shard.h"
#include "server/rpc/handlers.h"
#include "server/rpc/layout_convert.h"
#include "server/rpc/limits.h"

namespace tileplan {
namespace {

template <typename Integer>
Dims ToDims(const google::protobuf::RepeatedField<Integer>& field) {
  return Dims(field.begin(), field.end());
}

template <typename Integer>
void ToProto(const Dims& dims, google::protobuf::RepeatedField<Integer>& out) {
  out.Add(dims.begin(), dims.end());
}

// The most bytes that a list can take whose entries are no larger than these.
int64_t MaxListBytes(const Dims& largest) {
  int64_t bytes = 4;  // Its tag and length.
  for (const int64_t size : largest) {
    bytes += static_cast<int64_t>(
        google::protobuf::io::CodedOutputStream::VarintSize64(size));
  }
  return bytes;
}

ShardSpec FromProto(const v1::PlanShardsRequest& request) {
  ShardSpec spec = {.shape = ToDims(request.shape()),
                    .mesh = ToDims(request.mesh()),
                    .distribution_shape = ToDims(request.distribution_shape()),
                    .policy = PolicyFromProto(request.uneven_policy()),
                    .alignment = AlignmentFromProto(request.alignment())};
  for (const v1::Placement& placement : request.placements()) {
    spec.placements.push_back(placement.has_shard_dim()
                                  ? Placement(placement.shard_dim())
                                  : std::nullopt);
  }
  return spec;
}

void ToProto(const Shard& shard, v1::Shard& out) {
  out.set_device_index(static_cast<int32_t>(shard.device_index));
  ToProto(shard.offsets, *out.mutable_offsets());
  ToProto(shard.sizes, *out.mutable_sizes());
  ToProto(shard.pad_widths, *out.mutable_pad_widths());
  for (size_t dim = 0; dim < shard.sizes.size(); ++dim) {
    out.add_local_shape(shard.sizes[dim] + shard.pad_widths[dim]);
  }
  out.set_primary(shard.primary);
}

absl::StatusOr<PadPlan> PlanPadding(const v1::PlanPaddingRequest& request) {
  const Dims shape = ToDims(request.shape());
  switch (request.target_case()) {
    case v1::PlanPaddingRequest::kTargetShape:
      return PadToShape(shape, ToDims(request.target_shape().dims()));
    case v1::PlanPaddingRequest::kTargetSize:
      return PadDimToSize(shape, request.target_size().dim(),
                          request.target_size().size());
    case v1::PlanPaddingRequest::kTargetMultiple:
      return PadDimToMultiple(shape, request.target_multiple().dim(),
                              request.target_multiple().multiple());
    case v1::PlanPaddingRequest::kTargetTile:
      return PadToTile(shape, request.target_tile().has_side()
                                  ? request.target_tile().side()
                                  : kDefaultTileSide);
    case v1::PlanPaddingRequest::TARGET_NOT_SET:
      break;
  }
  return InvalidField("target",
                      "is unset; set one of target_shape, target_size, "
                      "target_multiple and target_tile");
}

}  // namespace

absl::Status Handle(Call& call, const v1::PlanShardsRequest& request,
                    v1::PlanShardsResponse& response) {
  TILEPLAN_ASSIGN_OR_RETURN(const ShardPlan plan,
                            ShardPlan::Make(FromProto(request)));
  const Distribution& distribution = plan.distribution();
  const int64_t cell_count = distribution.cell_count();
  constexpr int64_t kShardBytes = 12;  // Besides its four lists.
  const int64_t list_bytes = MaxListBytes(plan.padded_shape());
  TILEPLAN_RETURN_IF_ERROR(
      CheckReplySize(cell_count * (kShardBytes + 4 * list_bytes) + list_bytes +
                         static_cast<int64_t>(request.ByteSizeLong()),
                     "use fewer devices, or merge dims of the shape"));
  TILEPLAN_RETURN_IF_ERROR(call.budget.Spend(
      cell_count * (request.shape_size() + request.placements_size()),
      "cutting the shards"));

  for (int64_t cell = 0; cell < cell_count; ++cell) {
    ToProto(plan.ShardOf(cell), *response.add_shards());
  }
  ToProto(distribution.shape(), *response.mutable_distribution_shape());
  ToProto(plan.padded_shape(), *response.mutable_padded_shape());
  for (const Placement& placement : plan.placements()) {
    v1::Placement& added = *response.add_placements();
    if (placement) added.set_shard_dim(static_cast<int32_t>(*placement));
  }
  return absl::OkStatus();
}

absl::Status Handle(Call& /*call*/, const v1::PlanPaddingRequest& request,
                    v1::PlanPaddingResponse& response) {
  TILEPLAN_ASSIGN_OR_RETURN(const PadPlan plan, PlanPadding(request));
  if (!request.dtype().empty()) {
    TILEPLAN_ASSIGN_WITHIN("dtype", const DataType type,
                           ParseDataType(request.dtype()));
    TILEPLAN_RETURN_IF_ERROR(CheckFill(request.fill_value(), type));
  }
  ToProto(plan.pad_widths, *response.mutable_pad_widths());
  ToProto(plan.padded_shape, *response.mutable_padded_shape());
  response.set_fill_value(request.fill_value());
  return absl::OkStatus();
}

}  // namespace tileplan
