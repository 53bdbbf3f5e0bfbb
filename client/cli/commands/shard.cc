#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/connection.h"
#include "client/cli/commands/parse.h"
#include "client/cli/render/output.h"
#include "server/base/error.h"
#include "tileplan/v1/layout.pb.h"

namespace tileplan::cli {
namespace {

absl::Status AddPlacements(absl::string_view text,
                           v1::PlanShardsRequest& request) {
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    v1::Placement& placement = *request.add_placements();
    const absl::string_view word = absl::StripAsciiWhitespace(part);
    if (word == "R" || word == "r") continue;
    int32_t dim = 0;
    if (!absl::SimpleAtoi(word, &dim)) {
      return UsageError("--placements", text,
                        "a dim to cut, or R to replicate, for each mesh axis, "
                        "such as 0 or R,-1");
    }
    placement.set_shard_dim(dim);
  }
  return absl::OkStatus();
}

template <typename Integer>
absl::Status AddSizes(absl::string_view what, absl::string_view text,
                      google::protobuf::RepeatedField<Integer>& field) {
  TILEPLAN_ASSIGN_OR_RETURN(
      const auto sizes,
      ParseSizes<Integer>(what, text,
                          "whole numbers joined by x, such as 2x4"));
  field.Add(sizes.begin(), sizes.end());
  return absl::OkStatus();
}

absl::StatusOr<v1::PlanShardsRequest> MakeRequest(const ShardFlags& flags) {
  v1::PlanShardsRequest request;
  TILEPLAN_RETURN_IF_ERROR(
      AddSizes("the shape", flags.shape, *request.mutable_shape()));
  TILEPLAN_RETURN_IF_ERROR(
      AddSizes("--mesh", flags.mesh, *request.mutable_mesh()));
  if (!flags.distribution_shape.empty()) {
    TILEPLAN_RETURN_IF_ERROR(AddSizes("--distribution-shape",
                                      flags.distribution_shape,
                                      *request.mutable_distribution_shape()));
  }
  TILEPLAN_RETURN_IF_ERROR(AddPlacements(flags.placements, request));
  TILEPLAN_ASSIGN_OR_RETURN(
      const auto policy,
      ParseEnum<v1::UnevenPolicy>("--uneven-policy", flags.uneven.policy));
  request.set_uneven_policy(policy);
  request.set_alignment(flags.uneven.alignment);
  return request;
}

// As a NumPy index: "[0:4, 8:16]".
std::string Slice(const v1::Shard& shard) {
  std::vector<std::string> ranges(shard.sizes_size());
  for (int dim = 0; dim < shard.sizes_size(); ++dim) {
    ranges[dim] = absl::StrCat(shard.offsets(dim), ":",
                               shard.offsets(dim) + shard.sizes(dim));
  }
  return absl::StrCat("[", absl::StrJoin(ranges, ", "), "]");
}

void PrintPlan(const v1::PlanShardsRequest& request,
               const v1::PlanShardsResponse& plan) {
  absl::PrintF("%s", absl::StrJoin(request.shape(), "x"));
  if (!std::ranges::equal(request.shape(), plan.padded_shape())) {
    absl::PrintF(", padded to %s,", absl::StrJoin(plan.padded_shape(), "x"));
  }
  absl::PrintF(" over %s devices\n",
               absl::StrJoin(plan.distribution_shape(), "x"));
  Table table({">device", "slice", "padding", "local shape", "copy"});
  for (const v1::Shard& shard : plan.shards()) {
    const bool padded = !std::ranges::equal(shard.sizes(), shard.local_shape());
    table.AddRow(
        {absl::StrCat(shard.device_index()), Slice(shard),
         padded ? absl::StrCat("+", absl::StrJoin(shard.pad_widths(), ", +"))
                : "none",
         absl::StrJoin(shard.local_shape(), "x"),
         shard.primary() ? "primary" : "replica"});
  }
  table.Print();
}

}  // namespace

absl::Status RunShard(const CommonFlags& common, const ShardFlags& flags) {
  TILEPLAN_ASSIGN_OR_RETURN(const v1::PlanShardsRequest request,
                            MakeRequest(flags));
  TILEPLAN_ASSIGN_OR_RETURN(const auto plan,
                            Connection(common)->PlanShards(request));
  if (common.json) {
    PrintJson(plan);
  } else {
    PrintPlan(request, plan);
  }
  return absl::OkStatus();
}

}  // namespace tileplan::cli
