#include <memory>

#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/gemm/origami/schedule.h"
#include "server/gemm/table.h"
#include "server/rpc/convert/device_convert.h"
#include "server/rpc/convert/errors.h"
#include "server/rpc/convert/kernel_convert.h"
#include "server/rpc/convert/layout_convert.h"
#include "server/rpc/handlers/handlers.h"
#include "server/rpc/handlers/ranker.h"
#include "server/rpc/handlers/scratch_arena.h"
#include "server/rpc/limits.h"
#include "server/sharded/sharded_gemm.h"

namespace tileplan {
namespace {

constexpr std::pair<Collective, v1::Collective> kCollectives[] = {
    {Collective::kNone, v1::COLLECTIVE_NONE},
    {Collective::kAllGather, v1::COLLECTIVE_ALL_GATHER},
    {Collective::kAllReduce, v1::COLLECTIVE_ALL_REDUCE},
};

constexpr std::pair<GemmSplit, v1::Split> kGemmSplits[] = {
    {GemmSplit::kN, v1::SPLIT_N},
    {GemmSplit::kK, v1::SPLIT_K},
};

constexpr int kPartSize = 128;

// Threads share the encoding too, and no more than a part is held as messages.
absl::Status RankInParts(Call& call, const Ranker& ranker,
                         const v1::SelectKernelsRequest& request) {
  const int count = request.problems_size();
  call.reply_pieces.resize(CeilDiv(count, kPartSize));
  return call.budget.ForEachPart(
      std::ssize(call.reply_pieces),
      [&](int64_t part, WorkBudget& budget) -> absl::Status {
        TILEPLAN_RETURN_IF_ERROR(budget.CheckWanted());
        TILEPLAN_ASSIGN_OR_RETURN(const auto own,
                                  call.model.NewSelector(ranker.selection));
        ScratchArena arena;
        auto& piece = arena.New<v1::SelectKernelsResponse>();
        const int first = static_cast<int>(part) * kPartSize;
        for (int i = first; i < std::min(count, first + kPartSize); ++i)
          ranker.RankItem(*own, request.problems(i), i, budget,
                          *piece.add_rankings());
        call.reply_pieces[part] = piece.SerializeAsString();
        return absl::OkStatus();
      });
}

absl::StatusOr<Schedule> PlanItem(const Device& device, int64_t cu_limit,
                                  const v1::PlanSchedulesRequest::Item& item,
                                  WorkBudget& budget) {
  TILEPLAN_ASSIGN_WITHIN("problem", const Problem problem,
                         ParseProblem(item.problem()));
  TILEPLAN_ASSIGN_WITHIN("config", const KernelConfig config,
                         ParseConfig(item.config()));
  origami::ScheduleOverrides overrides = {.tree_reduction =
                                              item.tree_reduction()};
  if (item.has_grid_size()) overrides.grid_size = item.grid_size();
  if (item.has_stagger_wgm()) overrides.stagger_wgm = item.stagger_wgm();
  TILEPLAN_RETURN_IF_ERROR(
      Within("problem", CheckKernelRuns(std::nullopt, problem)));
  return origami::PlanSchedule(origami::MakeMachine(device, cu_limit), problem,
                               config, overrides, budget);
}

absl::StatusOr<ShardedGemmSpec> ParseSpec(
    const v1::PlanShardedGemmRequest& request) {
  TILEPLAN_ASSIGN_WITHIN("problem", const Problem problem,
                         ParseProblem(request.problem()));
  if (request.split() == v1::SPLIT_UNSPECIFIED) {
    return InvalidField("split",
                        "is unset; set it to N for a column-parallel layer, or "
                        "to K for a row-parallel one");
  }
  return ShardedGemmSpec{
      .problem = problem,
      .shard_count = request.shard_count(),
      .split = EnumFromProto<kGemmSplits>(request.split()),
      .policy = PolicyFromProto(request.uneven_policy()),
      .alignment = UnlessZero(request.alignment()).value_or(1)};
}

void ToProto(const GemmShard& shard, v1::GemmShard& out) {
  out.set_offset(shard.offset);
  out.set_size(shard.size);
  out.set_pad_width(shard.pad_width);
  if (shard.local_index) {
    out.set_local_gemm_index(static_cast<int32_t>(*shard.local_index));
  }
}

}  // namespace

absl::Status Handle(Call& call, const v1::SelectKernelsRequest& request,
                    v1::SelectKernelsResponse& response) {
  const int count = request.problems_size();
  TILEPLAN_RETURN_IF_ERROR(
      CheckCount("problems", count, call.limits.max_problems));
  TILEPLAN_ASSIGN_OR_RETURN(const Ranker ranker, Ranker::Of(call, request));
  TILEPLAN_ASSIGN_OR_RETURN(const auto selector, ranker.Admit(call, count, 0));
  if (count <= kPartSize) {
    for (int i = 0; i < count; ++i)
      ranker.RankItem(*selector, request.problems(i), i, call.budget,
                      *response.add_rankings());
  } else {
    TILEPLAN_RETURN_IF_ERROR(RankInParts(call, ranker, request));
  }
  ToProto(ranker.selection.device, *response.mutable_device());
  return absl::OkStatus();
}

absl::Status Handle(Call& call, const v1::PlanSchedulesRequest& request,
                    v1::PlanSchedulesResponse& response) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckCount("items", request.items_size(), call.limits.max_problems));
  TILEPLAN_RETURN_IF_ERROR(
      CheckReplySize(call.limits, request.items_size() * kMaxItemErrorBytes,
                     "send fewer items"));
  TILEPLAN_ASSIGN_WITHIN("device", const Device device,
                         ResolveDevice(call, request.device()));
  TILEPLAN_ASSIGN_OR_RETURN(const int64_t cu_limit,
                            ParseCuLimit(request, device));
  // With no items, this is how a client resolves any device.
  if (!request.items().empty())
    TILEPLAN_RETURN_IF_ERROR(origami::CheckModelled(device));
  constexpr int64_t kItemWork = 16;  // Its grid, at least.
  TILEPLAN_RETURN_IF_ERROR(call.budget.Spend(request.items_size() * kItemWork,
                                             "planning the grids"));
  for (int i = 0; i < request.items_size(); ++i) {
    v1::PlanSchedulesResponse::Result& result = *response.add_results();
    const absl::StatusOr<Schedule> schedule =
        PlanItem(device, cu_limit, request.items(i), call.budget);
    if (schedule.ok()) {
      ToProto(*schedule, *result.mutable_schedule());
    } else {
      ToProto(Within(Indexed("items", i), schedule.status()),
              *result.mutable_error());
    }
  }
  ToProto(device, *response.mutable_device());
  return absl::OkStatus();
}

absl::Status Handle(Call& call, const v1::PlanKernelTableRequest& request,
                    v1::PlanKernelTableResponse& response) {
  TILEPLAN_ASSIGN_WITHIN("selection", const Selection selection,
                         ParseSelection(call, request.selection()));
  TILEPLAN_ASSIGN_WITHIN("problem", const Problem problem,
                         ParseProblem(request.problem()));
  TILEPLAN_RETURN_IF_ERROR(
      CheckLimit("problem.m", problem.shape.m, call.limits.max_table_m));
  constexpr int64_t kTwoRangesBytes = 24;
  TILEPLAN_RETURN_IF_ERROR(CheckReplySize(
      call.limits, problem.shape.m * kTwoRangesBytes, "lower problem.m"));
  TILEPLAN_ASSIGN_OR_RETURN(
      const PickTable table,
      PlanKernelTable(call.model, selection, problem, request.max_configs(),
                      call.budget));
  for (const TableEntry& entry : table.entries) {
    ToProto(entry.config, *response.add_configs());
    if (!request.selection().candidates().empty())
      response.add_candidate_indices(entry.candidate_index);
  }
  for (const MRange& range : table.entry_indices) {
    v1::PlanKernelTableResponse::Range& added = *response.add_ranges();
    added.set_max_m(range.max_m);
    added.set_config_index(static_cast<int32_t>(range.value));
  }
  for (const MRange& range : table.group_sizes) {
    v1::PlanKernelTableResponse::GroupRange& added =
        *response.add_group_ranges();
    added.set_max_m(range.max_m);
    added.set_group_size(static_cast<int32_t>(range.value));
  }
  response.set_predicted_loss(table.predicted_loss);
  SetBasis(table.basis, response);
  ToProto(selection.device, *response.mutable_device());
  return absl::OkStatus();
}

absl::Status Handle(Call& call, const v1::PlanShardedGemmRequest& request,
                    v1::PlanShardedGemmResponse& response) {
  constexpr int64_t kShardBytes = 40;
  TILEPLAN_ASSIGN_OR_RETURN(const ShardedGemmSpec spec, ParseSpec(request));
  TILEPLAN_ASSIGN_OR_RETURN(const ShardedGemm gemm, ShardGemm(spec));
  TILEPLAN_RETURN_IF_ERROR(CheckLimit("shard_count", spec.shard_count,
                                      call.limits.max_mesh_devices));
  TILEPLAN_ASSIGN_OR_RETURN(const Ranker ranker, Ranker::Of(call, request));
  TILEPLAN_ASSIGN_OR_RETURN(const auto selector,
                            ranker.Admit(call, std::ssize(gemm.local_problems),
                                         spec.shard_count * kShardBytes));
  for (const Problem& problem : gemm.local_problems) {
    v1::LocalGemm& local = *response.add_local_gemms();
    local.set_m(problem.shape.m);
    local.set_n(problem.shape.n);
    local.set_k(problem.shape.k);
    TILEPLAN_RETURN_IF_ERROR(
        Within("problem", ranker.Rank(*selector, problem, call.budget,
                                      *local.mutable_ranking())));
  }
  for (const GemmShard& shard : gemm.shards)
    ToProto(shard, *response.add_shards());
  response.set_padded_size(gemm.padded_size);
  response.set_collective(EnumToProto<kCollectives>(gemm.collective));
  response.set_collective_bytes(gemm.collective_bytes);
  ToProto(ranker.selection.device, *response.mutable_device());
  return absl::OkStatus();
}

}  // namespace tileplan
