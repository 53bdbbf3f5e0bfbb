#include "absl/strings/str_format.h"
#include "google/protobuf/io/coded_stream.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/layout/compose.h"
#include "server/layout/format.h"
#include "server/layout/padding.h"
#include "server/layout/shard.h"
#include "server/layout/vocab.h"
#include "server/rpc/convert/layout_convert.h"
#include "server/rpc/handlers/handlers.h"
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

using Placements = google::protobuf::RepeatedPtrField<v1::Placement>;

std::vector<Placement> FromProto(const Placements& field) {
  std::vector<Placement> placements;
  for (const v1::Placement& placement : field) {
    placements.push_back(placement.has_shard_dim()
                             ? Placement(placement.shard_dim())
                             : std::nullopt);
  }
  return placements;
}

void ToProto(const std::vector<Placement>& placements, Placements& out) {
  for (const Placement& placement : placements) {
    v1::Placement& added = *out.Add();
    if (placement) added.set_shard_dim(static_cast<int32_t>(*placement));
  }
}

// A mesh that is wrong in another way is left to the planner.
template <typename Request>
absl::Status CheckMeshLimit(const Call& call, const Request& request) {
  double device_count = 1;
  for (const int64_t extent : request.mesh())
    device_count *= Real(std::max<int64_t>(extent, 0));
  if (!(device_count > Real(call.limits.max_mesh_devices)))
    return absl::OkStatus();
  return FieldError(
      Reason::kLimitExceeded, "mesh",
      absl::StrFormat("has %g devices; this server takes at most %d",
                      device_count, call.limits.max_mesh_devices));
}

ShardSpec FromProto(const v1::PlanShardsRequest& request) {
  return {.shape = ToDims(request.shape()),
          .mesh = ToDims(request.mesh()),
          .distribution_shape = ToDims(request.distribution_shape()),
          .placements = FromProto(request.placements()),
          .policy = PolicyFromProto(request.uneven_policy()),
          .alignment = UnlessZero(request.alignment()).value_or(1)};
}

absl::StatusOr<TensorFormat> ParseFormat(const v1::Format& format) {
  static constexpr std::pair<StorageLayout, v1::Layout> kLayouts[] = {
      {StorageLayout::kRowMajor, v1::LAYOUT_ROW_MAJOR},
      {StorageLayout::kTile, v1::LAYOUT_TILE}};
  TensorFormat parsed = {.layout = EnumFromProto<kLayouts>(format.layout())};
  TILEPLAN_ASSIGN_WITHIN("dtype", parsed.type, ParseDataType(format.dtype()));
  TILEPLAN_RETURN_IF_ERROR(CheckFormat(parsed));
  return parsed;
}

ComposeSpec FromProto(const v1::PlanComposeRequest& request) {
  ComposeSpec spec = {
      .mesh = ToDims(request.mesh()),
      .distribution_shape = ToDims(request.distribution_shape()),
      .placements = FromProto(request.placements())};
  for (const v1::Shape& shape : request.local_shapes())
    spec.local_shapes.push_back(ToDims(shape.dims()));
  if (request.has_shape()) spec.shape = ToDims(request.shape().dims());
  return spec;
}

VocabSpec FromProto(const v1::PlanVocabRequest& request) {
  static constexpr std::pair<VocabRule, v1::VocabRule> kRules[] = {
      {VocabRule::kTileAligned, v1::VOCAB_RULE_TILE_ALIGNED},
      {VocabRule::kPowerOfTwo, v1::VOCAB_RULE_POWER_OF_TWO},
      {VocabRule::kMegatron, v1::VOCAB_RULE_MEGATRON},
      {VocabRule::kVllm, v1::VOCAB_RULE_VLLM}};
  VocabSpec spec = {.vocab_size = request.vocab_size(),
                    .padded_size = UnlessZero(request.padded_size()),
                    .mesh = ToDims(request.mesh()),
                    .gather_axis = request.gather_axis(),
                    .full_mask = request.full_mask()};
  if (request.rule() != v1::VOCAB_RULE_UNSPECIFIED)
    spec.rule = EnumFromProto<kRules>(request.rule());
  if (request.has_multiple()) spec.multiple = request.multiple();
  if (request.has_tile_side()) spec.tile_side = request.tile_side();
  return spec;
}

void ToProto(const IndexRange& range, v1::IndexRange& out) {
  out.set_start(range.start);
  out.set_end(range.end);
}

absl::Status ToProto(const Shard& shard,
                     const std::optional<TensorFormat>& format,
                     v1::Shard& out) {
  out.set_device_index(static_cast<int32_t>(shard.device_index));
  ToProto(shard.offsets, *out.mutable_offsets());
  ToProto(shard.sizes, *out.mutable_sizes());
  ToProto(shard.pad_widths, *out.mutable_pad_widths());
  for (size_t dim = 0; dim < shard.sizes.size(); ++dim) {
    out.add_local_shape(shard.sizes[dim] + shard.pad_widths[dim]);
  }
  out.set_primary(shard.primary);
  if (!format) return absl::OkStatus();
  TILEPLAN_ASSIGN_OR_RETURN(const Storage storage,
                            StorageOf(ToDims(out.local_shape()), *format));
  ToProto(storage.shape, *out.mutable_stored_shape());
  out.set_stored_bytes(storage.bytes);
  return absl::OkStatus();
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
  TILEPLAN_RETURN_IF_ERROR(CheckMeshLimit(call, request));
  TILEPLAN_ASSIGN_OR_RETURN(const ShardPlan plan,
                            ShardPlan::Make(FromProto(request)));
  std::optional<TensorFormat> format;
  if (request.has_format()) {
    TILEPLAN_ASSIGN_WITHIN("format", format, ParseFormat(request.format()));
  }
  const Distribution& distribution = plan.distribution();
  const int64_t cell_count = distribution.cell_count();
  constexpr int64_t kShardBytes = 24;  // Besides its five lists.
  const int64_t list_bytes = MaxListBytes(plan.padded_shape());
  TILEPLAN_RETURN_IF_ERROR(
      CheckReplySize(call.limits,
                     cell_count * (kShardBytes + 5 * list_bytes) + list_bytes +
                         2 * static_cast<int64_t>(request.ByteSizeLong()),
                     "use fewer devices, or merge dims of the shape"));
  TILEPLAN_RETURN_IF_ERROR(call.budget.Spend(
      cell_count * (request.shape_size() + request.placements_size()),
      "cutting the shards"));

  for (int64_t cell = 0; cell < cell_count; ++cell) {
    TILEPLAN_RETURN_IF_ERROR(
        ToProto(plan.ShardOf(cell), format, *response.add_shards()));
  }
  ToProto(distribution.shape(), *response.mutable_distribution_shape());
  ToProto(plan.padded_shape(), *response.mutable_padded_shape());
  *response.mutable_shape() = request.shape();
  *response.mutable_mesh() = request.mesh();
  ToProto(plan.placements(), *response.mutable_placements());
  return absl::OkStatus();
}

// The reply is no larger than the request, and a few bytes for each cell.
absl::Status Handle(Call& call, const v1::PlanComposeRequest& request,
                    v1::PlanComposeResponse& response) {
  TILEPLAN_RETURN_IF_ERROR(CheckMeshLimit(call, request));
  TILEPLAN_ASSIGN_OR_RETURN(const ComposePlan plan,
                            PlanCompose(FromProto(request), call.budget));
  for (const ComposeSource& source : plan.sources) {
    v1::ComposeSource& added = *response.add_sources();
    const auto cell = static_cast<int32_t>(source.cell);
    added.set_cell(cell);
    added.set_device_index(static_cast<int32_t>(source.device_index));
    if (!request.local_shapes().empty())
      *added.mutable_local_shape() = request.local_shapes(cell);
  }
  for (const Concatenation& step : plan.steps) {
    v1::Concatenation& added = *response.add_steps();
    added.set_axis(static_cast<int32_t>(step.axis));
    added.set_dim(static_cast<int32_t>(step.dim));
    for (const Dims& cells : step.cell_groups)
      ToProto(cells, *added.add_groups()->mutable_cells());
  }
  if (plan.shape)
    ToProto(*plan.shape, *response.mutable_shape()->mutable_dims());
  return absl::OkStatus();
}

absl::Status Handle(Call& call, const v1::PlanVocabRequest& request,
                    v1::PlanVocabResponse& response) {
  TILEPLAN_RETURN_IF_ERROR(CheckMeshLimit(call, request));
  static constexpr std::pair<MaskKind, v1::MaskKind> kKinds[] = {
      {MaskKind::kNone, v1::MASK_KIND_NONE},
      {MaskKind::kTail, v1::MASK_KIND_TAIL},
      {MaskKind::kFull, v1::MASK_KIND_FULL}};
  TILEPLAN_ASSIGN_OR_RETURN(const VocabPlan plan,
                            PlanVocab(FromProto(request)));
  constexpr int64_t kRangeBytes = 24;
  TILEPLAN_RETURN_IF_ERROR(
      CheckReplySize(call.limits, std::ssize(plan.shard_masked) * kRangeBytes,
                     "use fewer devices"));
  TILEPLAN_RETURN_IF_ERROR(
      call.budget.Spend(std::ssize(plan.shard_masked), "masking the shards"));
  response.set_padded_size(plan.padded_size);
  response.set_shard_count(static_cast<int32_t>(plan.shard_count));
  response.set_mask_kind(EnumToProto<kKinds>(plan.mask_kind));
  ToProto(plan.masked, *response.mutable_masked());
  for (const IndexRange& range : plan.shard_masked)
    ToProto(range, *response.add_shard_masked());
  ToProto(plan.placements, *response.mutable_placements());
  response.set_shard_width(plan.shard_width);
  if (plan.mask_kind == MaskKind::kTail)
    response.set_tail_width(plan.masked.end - plan.masked.start);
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
