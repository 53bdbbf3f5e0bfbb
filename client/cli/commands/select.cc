
#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/connection.h"
#include "client/cli/commands/device_ref.h"
#include "client/cli/commands/parse.h"
#include "client/cli/commands/select_log.h"
#include "client/cli/render/output.h"
#include "client/cli/render/print_kernels.h"
#include "server/base/error.h"
#include "server/gemm/candidates.h"

namespace tileplan::cli {
namespace {

absl::StatusOr<v1::Problem> MakeProblem(const SelectFlags& flags,
                                        const std::string& shape) {
  TILEPLAN_ASSIGN_OR_RETURN(
      const auto sizes,
      ParseSizes<int64_t>("a shape", shape, "MxNxK, such as 32x8192x1024", 3));
  v1::Problem problem;
  problem.set_m(sizes[0]);
  problem.set_n(sizes[1]);
  problem.set_k(sizes[2]);
  problem.set_batch(flags.batch);
  problem.set_a_dtype(flags.a_dtype);
  problem.set_b_dtype(flags.b_dtype);
  problem.set_out_dtype(flags.out_dtype);
  problem.set_instruction_dtype(flags.instruction_dtype);
  problem.set_a_major(flags.layout[0] == 'T' ? v1::MAJOR_K : v1::MAJOR_MN);
  problem.set_b_major(flags.layout[1] == 'N' ? v1::MAJOR_K : v1::MAJOR_MN);
  problem.set_a_mx_block(flags.mx_block);
  problem.set_b_mx_block(flags.mx_block);
  problem.set_expert_count(flags.expert_count);
  problem.set_experts_per_token(flags.experts_per_token);
  problem.set_local_expert_count(flags.local_expert_count);
  problem.set_ungated(flags.ungated);
  if (flags.scale_block.empty()) return problem;
  const size_t side_count =
      flags.scale_block.find_first_of("xX,") == std::string::npos ? 1 : 2;
  TILEPLAN_ASSIGN_OR_RETURN(
      const auto block, ParseSizes<int32_t>("--scale-block", flags.scale_block,
                                            "a side, or NxK", side_count));
  if (side_count == 2) problem.set_scale_block_n(block.front());
  problem.set_scale_block_k(block.back());
  return problem;
}

absl::Status AddCandidates(const SelectFlags& flags, v1::Selection& selection) {
  v1::KernelConfig config;
  config.set_num_warps(flags.num_warps);
  config.set_num_stages(flags.num_stages);
  if (flags.occupancy) config.set_occupancy(*flags.occupancy);
  if (!flags.grid_strategy.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(
        const auto strategy,
        ParseEnum<v1::GridStrategy>("--grid-strategy", flags.grid_strategy));
    config.set_grid_strategy(strategy);
  }
  std::vector<std::string> tiles = flags.tiles;
  // Only a candidate can carry these options, so spell the default set out.
  if (tiles.empty() && config.ByteSizeLong() > 0) {
    if (!flags.kernel.empty()) {
      return UsageError("--kernel", flags.kernel,
                        "--tile too, as its own configs take no --occupancy or "
                        "--grid-strategy");
    }
    for (const KernelConfig& candidate : CandidateSet::Pow2().configs()) {
      tiles.push_back(ToString(candidate.tile));
    }
  }
  for (const std::string& tile : tiles) {
    TILEPLAN_ASSIGN_OR_RETURN(
        const auto sides,
        ParseSizes<int32_t>("--tile", tile, "MxNxK, such as 128x128x64", 3));
    config.mutable_tile()->set_m(sides[0]);
    config.mutable_tile()->set_n(sides[1]);
    config.mutable_tile()->set_k(sides[2]);
    *selection.add_candidates() = config;
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::SelectKernelsRequest> MakeRequest(const SelectFlags& flags) {
  v1::SelectKernelsRequest request;
  for (const std::string& shape : flags.shapes) {
    TILEPLAN_ASSIGN_OR_RETURN(*request.add_problems(),
                              MakeProblem(flags, shape));
  }
  v1::Selection& selection = *request.mutable_selection();
  TILEPLAN_RETURN_IF_ERROR(AddCandidates(flags, selection));
  TILEPLAN_RETURN_IF_ERROR(SetDevice(flags.device_name, flags.device_file,
                                     *selection.mutable_device()));
  if (!flags.kernel.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(const auto kernel,
                              ParseEnum<v1::Kernel>("--kernel", flags.kernel));
    selection.set_kernel(kernel);
  }
  if (!flags.cost_model.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(
        const auto model,
        ParseEnum<v1::CostModel>("--cost-model", flags.cost_model));
    selection.set_cost_model(model);
  }
  selection.set_triton_version(flags.triton_version);
  if (flags.cu_limit) selection.set_cu_limit(*flags.cu_limit);
  request.set_top_k(flags.top_k);
  request.set_explain(flags.explain);
  return request;
}

absl::Status Refusals(const std::vector<std::string>& messages) {
  if (messages.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrJoin(messages, "\n"));
}

absl::Status Select(const CommonFlags& common,
                    const v1::SelectKernelsRequest& request) {
  TILEPLAN_ASSIGN_OR_RETURN(const auto response,
                            Connection(common)->SelectKernels(request));
  if (common.json) {
    PrintJson(response);
  } else {
    PrintRankings(request, response);
  }
  std::vector<std::string> refusals;
  for (const v1::Ranking& ranking : response.rankings()) {
    if (ranking.has_error()) refusals.push_back(ranking.error().message());
  }
  return Refusals(refusals);
}

// For the RPCs that take one problem. A refusal does not stop the others.
template <typename Request, typename Plan, typename Print>
absl::Status PlanEachProblem(const CommonFlags& common,
                             const SelectFlags& flags,
                             const v1::SelectKernelsRequest& whole,
                             Request request, Plan plan, Print print) {
  Connection connection(common);
  std::vector<std::string> refusals;
  for (int i = 0; i < whole.problems_size(); ++i) {
    *request.mutable_problem() = whole.problems(i);
    const auto response = std::invoke(plan, *connection.Call().client, request);
    if (IsUnanswered(response.status())) return response.status();
    if (!response.ok()) {
      refusals.push_back(
          absl::StrCat(flags.shapes[i], ": ", response.status().message()));
    } else if (common.json) {
      PrintJson(*response);
    } else {
      if (i > std::ssize(refusals)) absl::PrintF("\n");
      print(request, *response);
    }
  }
  return Refusals(refusals);
}

absl::Status SelectSharded(const CommonFlags& common, const SelectFlags& flags,
                           const v1::SelectKernelsRequest& whole) {
  v1::PlanShardedGemmRequest request;
  TILEPLAN_ASSIGN_OR_RETURN(const auto split,
                            ParseEnum<v1::Split>("--split", flags.split));
  TILEPLAN_ASSIGN_OR_RETURN(
      const auto policy,
      ParseEnum<v1::UnevenPolicy>("--uneven-policy", flags.uneven.policy));
  *request.mutable_selection() = whole.selection();
  request.set_shard_count(flags.shard_count.value_or(0));
  request.set_split(split);
  request.set_uneven_policy(policy);
  request.set_alignment(flags.uneven.alignment);
  request.set_top_k(whole.top_k());
  request.set_explain(whole.explain());

  return PlanEachProblem(common, flags, whole, request,
                         &Client::PlanShardedGemm, PrintShardedGemm);
}

absl::Status SelectTables(const CommonFlags& common, const SelectFlags& flags,
                          const v1::SelectKernelsRequest& whole) {
  v1::PlanKernelTableRequest request;
  *request.mutable_selection() = whole.selection();
  request.set_max_configs(flags.max_configs);
  const auto plan = [](Client& client, const v1::PlanKernelTableRequest& one)
      -> absl::StatusOr<v1::PlanKernelTableResponse> {
    TILEPLAN_ASSIGN_OR_RETURN(const KernelTable table,
                              client.PlanKernelTable(one));
    return table.response();
  };
  return PlanEachProblem(common, flags, whole, request, plan, PrintKernelTable);
}

}  // namespace

absl::Status RunSelect(const CommonFlags& common, const SelectFlags& flags) {
  TILEPLAN_ASSIGN_OR_RETURN(v1::SelectKernelsRequest request,
                            MakeRequest(flags));
  if (!flags.log_path.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(*request.add_problems(),
                              MakeProblem(flags, "1x1x1"));
    return SelectFromLog(common, flags.log_path, request);
  }
  if (flags.shapes.empty())
    return UsageError("the list of shapes", "",
                      "some as MxNxK, or a file with --from");
  if (flags.table) return SelectTables(common, flags, request);
  return flags.shard_count ? SelectSharded(common, flags, request)
                           : Select(common, request);
}

}  // namespace tileplan::cli
