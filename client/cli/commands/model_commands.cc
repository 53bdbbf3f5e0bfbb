#include "client/cli/commands/model_commands.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/commands/connection.h"
#include "client/cli/commands/deployment.h"
#include "client/cli/commands/page_output.h"
#include "client/cli/commands/parse.h"
#include "client/cli/commands/workload.h"
#include "client/cli/render/output.h"
#include "client/cli/render/print_model.h"
#include "server/base/error.h"
#include "server/report/model_page.h"
#include "server/rpc/convert/deployment_convert.h"

namespace tileplan::cli {
namespace {

using Runs = google::protobuf::RepeatedPtrField<v1::ServingRun>;

// A search would guess the layout that a plan knows.
Runs WithLayout(Runs runs, const v1::ParallelLayout& layout) {
  for (v1::ServingRun& run : runs) {
    if (!run.has_layout()) *run.mutable_layout() = layout;
  }
  return runs;
}

}  // namespace

absl::Status RunPlan(const CommonFlags& common, const PlanFlags& flags) {
  TILEPLAN_RETURN_IF_ERROR(CheckPage(flags.page));
  v1::SearchLayoutsRequest search_request;
  TILEPLAN_ASSIGN_OR_RETURN(*search_request.mutable_deployment(),
                            MakeDeployment(flags.model));
  v1::PlanModelRequest request;
  *request.mutable_deployment() = search_request.deployment();
  TILEPLAN_RETURN_IF_ERROR(SetWorkload(flags.workload, request));
  TILEPLAN_RETURN_IF_ERROR(
      SetLayout(flags.layout, *request.mutable_deployment()));
  request.set_rank(flags.rank);
  if (!flags.token_counts.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(
        const auto counts, ParseSizes<int64_t>("--tokens", flags.token_counts,
                                               "counts, such as 1,32,8192"));
    request.mutable_token_counts()->Assign(counts.begin(), counts.end());
  }
  Connection connection(common);
  TILEPLAN_ASSIGN_OR_RETURN(const auto plan, connection->PlanModel(request));
  const report::Subject subject = {
      flags.model.model, RulesOf(request.deployment().engine()),
      request.deployment().engine_version(), flags.rank};
  if (common.json) {
    PrintJson(plan);
  } else {
    PrintPlan(subject, flags.view, request, plan);
  }
  if (!flags.page.path.empty()) {
    search_request.set_gpu_count(plan.gpu_count());
    *search_request.mutable_workload() = request.workload();
    if (plan.has_serving())
      *search_request.mutable_runs() =
          WithLayout(request.runs(), plan.layout());
    TILEPLAN_ASSIGN_OR_RETURN(const auto search,
                              connection->SearchLayouts(search_request));
    TILEPLAN_RETURN_IF_ERROR(
        PageOutput(flags.page)
            .Write(report::ModelPage(subject, &plan, search)));
  }
  if (!plan.violations().empty())
    return absl::FailedPreconditionError("the layout is illegal");
  if (plan.memory().has_fits() && !plan.memory().fits())
    return absl::FailedPreconditionError("the layout does not fit");
  return absl::OkStatus();
}

absl::Status RunLayouts(const CommonFlags& common, const LayoutsFlags& flags) {
  TILEPLAN_RETURN_IF_ERROR(CheckPage(flags.page));
  v1::SearchLayoutsRequest request;
  TILEPLAN_ASSIGN_OR_RETURN(const auto order,
                            ParseEnum<v1::LayoutOrder>("--order", flags.order));
  TILEPLAN_ASSIGN_OR_RETURN(*request.mutable_deployment(),
                            MakeDeployment(flags.model));
  TILEPLAN_RETURN_IF_ERROR(SetWorkload(flags.workload, request));
  request.set_order(order);
  request.set_gpu_count(flags.gpu_count);
  request.set_decode_token_count(flags.decode_token_count);
  request.set_prefill_token_count(flags.prefill_token_count);
  Connection connection(common);
  TILEPLAN_ASSIGN_OR_RETURN(const auto search,
                            connection->SearchLayouts(request));
  const report::Subject subject = {flags.model.model,
                                   RulesOf(request.deployment().engine()),
                                   request.deployment().engine_version()};
  if (common.json) {
    PrintJson(search);
  } else {
    PrintLayouts(subject, flags.view, request, search);
  }
  if (!flags.page.path.empty()) {
    std::optional<v1::PlanModelResponse> best;
    if (!search.layouts().empty()) {
      v1::PlanModelRequest plan_request;
      *plan_request.mutable_deployment() = request.deployment();
      SetLayout(search.layouts(0).layout(), *plan_request.mutable_deployment());
      TILEPLAN_ASSIGN_OR_RETURN(best, connection->PlanModel(plan_request));
      // The search's is at the user's workload, and corrected by their runs.
      if (best && best->has_serving())
        *best->mutable_serving() = search.layouts(0).serving();
    }
    TILEPLAN_RETURN_IF_ERROR(
        PageOutput(flags.page)
            .Write(
                report::ModelPage(subject, best ? &*best : nullptr, search)));
  }
  if (std::ranges::any_of(search.layouts(), [](const auto& layout) {
        return !layout.has_fits() || layout.fits();
      }))
    return absl::OkStatus();
  if (!search.layouts().empty())
    return absl::FailedPreconditionError("no layout fits");
  return absl::FailedPreconditionError(
      report::FirstBeyondLayout(search) != nullptr
          ? "no layout can mend this"
          : "no layout is legal; leave out --gpus for the fewest that work");
}

}  // namespace tileplan::cli
