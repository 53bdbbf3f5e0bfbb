#include <algorithm>
#include <string>
#include <utility>

#include "server/base/error.h"
#include "server/llm/timing/serving.h"
#include "server/rpc/convert/deployment_convert.h"
#include "server/rpc/convert/device_convert.h"
#include "server/rpc/convert/enums.h"
#include "server/rpc/convert/layout_convert.h"
#include "server/rpc/convert/model_convert.h"
#include "server/rpc/convert/serving_convert.h"
#include "server/rpc/handlers/handlers.h"
#include "server/rpc/limits.h"

namespace tileplan {
namespace {

constexpr int64_t kLastDefaultTokenCount = 16384;
// A layout's figures, the parts of its memory, and its warnings.
constexpr int64_t kLayoutBytes = 1792 + kServingPointBytes;

constexpr int64_t kViolationBytes = 1536;

constexpr std::pair<llm::LayoutOrder, v1::LayoutOrder> kOrders[] = {
    {llm::LayoutOrder::kThroughput, v1::LAYOUT_ORDER_THROUGHPUT},
    {llm::LayoutOrder::kDecodeTime, v1::LAYOUT_ORDER_DECODE_TIME},
    {llm::LayoutOrder::kPrefillTime, v1::LAYOUT_ORDER_PREFILL_TIME},
    {llm::LayoutOrder::kKvCapacity, v1::LAYOUT_ORDER_KV_CAPACITY},
    {llm::LayoutOrder::kCommunication, v1::LAYOUT_ORDER_COMMUNICATION},
};

// Every stage's memory, and each weight with its GEMMs and their picks.
int64_t MaxPlanBytes(const DeployedModel& deployed, int64_t token_count_count) {
  constexpr int64_t kNotesBytes = 16 << 10;
  constexpr int64_t kRankBytes = 128;
  constexpr int64_t kWeightBytes = 1024;
  constexpr int64_t kPickBytes = 96;
  int64_t gemm_count = 0;
  const llm::Ranks ranks(deployed.model, deployed.deployment);
  for (const llm::Matrix& matrix : ranks.model.matrices) {
    gemm_count += matrix.absorbed_key_rows > 0 ? 3 : 1;
  }
  return kNotesBytes + ranks.layout.GpuCount() * kRankBytes +
         ranks.NodeCount() * kNodeLaunchBytes +
         gemm_count * (kWeightBytes + token_count_count * kPickBytes);
}

int64_t MaxSearchBytes(const llm::Search& search) {
  int64_t bytes = 0;
  for (const llm::LegalLayout& legal : search.layouts)
    bytes += kLayoutBytes + kNodeLaunchBytes * std::ssize(legal.launch.nodes);
  for (const llm::RejectedLayout& rejected : search.rejected)
    bytes += kViolationBytes * std::ssize(rejected.violations);
  return bytes;
}

// Either message may give it.
absl::Status TakeNodeSize(const v1::SearchLayoutsRequest& request,
                          llm::Deployment& deployment) {
  const int32_t size = request.gpus_per_node();
  if (size == 0) return absl::OkStatus();
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("gpus_per_node", size, 1, llm::kMaxGpus));
  if (request.deployment().gpus_per_node() != 0 &&
      size != deployment.gpus_per_node) {
    return InvalidField("gpus_per_node",
                        "differs from the deployment's; give only one of them");
  }
  deployment.gpus_per_node = size;
  return absl::OkStatus();
}

}  // namespace

absl::Status Handle(Call& call, const v1::PlanModelRequest& request,
                    v1::PlanModelResponse& response) {
  TILEPLAN_ASSIGN_WITHIN("deployment", const DeployedModel deployed,
                         ParseDeployment(call, request.deployment()));
  const auto& [model, deployment] = deployed;
  TILEPLAN_RETURN_IF_ERROR(CheckCount(
      "token_counts", request.token_counts_size(), llm::kMaxTokenCounts));
  llm::PlanOptions options = {
      request.rank(),
      {request.token_counts().begin(), request.token_counts().end()}};
  llm::Workload& workload =
      options.workloads.emplace_back(llm::WithUsualLengths(
          ParseWorkload(request.workload()), model, deployment));
  if (workload.concurrency == 0)
    workload.concurrency = llm::SearchOptions().decode_token_count;
  TILEPLAN_RETURN_IF_ERROR(
      Within("workload", llm::CheckWorkload(workload, model, deployment)));
  TILEPLAN_ASSIGN_OR_RETURN(options.runs, ParseRuns(request.runs()));
  if (options.token_counts.empty()) {
    for (int64_t count = 1; count <= kLastDefaultTokenCount; count *= 2) {
      options.token_counts.push_back(count);
    }
  }
  TILEPLAN_RETURN_IF_ERROR(CheckReplySize(
      call.limits, MaxPlanBytes(deployed, std::ssize(options.token_counts)),
      "send fewer token_counts"));
  TILEPLAN_ASSIGN_OR_RETURN(
      const llm::Plan plan,
      llm::PlanModel(model, deployment, options, call.model, call.budget));
  ToProto(plan, deployment, response);
  ToProto(model, *response.mutable_model());
  ToProto(deployment.device, *response.mutable_device());
  return absl::OkStatus();
}

absl::Status Handle(Call& call, const v1::SearchLayoutsRequest& request,
                    v1::SearchLayoutsResponse& response) {
  if (ParseLayout(request.deployment()) != llm::Layout()) {
    return InvalidField("deployment",
                        "gives a layout, which the search would ignore; leave "
                        "its parallel sizes unset, or call PlanModel");
  }
  TILEPLAN_ASSIGN_WITHIN("deployment", DeployedModel deployed,
                         ParseDeployment(call, request.deployment()));
  TILEPLAN_RETURN_IF_ERROR(TakeNodeSize(request, deployed.deployment));
  const auto& [model, deployment] = deployed;
  llm::SearchOptions usual;
  if (const int64_t count = request.workload().concurrency(); count > 0)
    usual.decode_token_count = std::min(count, llm::kMaxTokenCount);
  llm::SearchOptions options = {UnlessZero(request.gpu_count()),
                                EnumFromProto<kOrders>(request.order()),
                                UnlessZero(request.decode_token_count())
                                    .value_or(usual.decode_token_count),
                                UnlessZero(request.prefill_token_count())
                                    .value_or(usual.prefill_token_count),
                                ParseWorkload(request.workload())};
  TILEPLAN_ASSIGN_OR_RETURN(options.runs, ParseRuns(request.runs()));
  TILEPLAN_ASSIGN_OR_RETURN(
      const llm::Search search,
      llm::SearchLayouts(model, deployment, options, call.model, call.budget));
  TILEPLAN_RETURN_IF_ERROR(CheckReplySize(call.limits, MaxSearchBytes(search),
                                          "search on fewer GPUs"));
  ToProto(search, deployment.device, response);
  response.set_engine_release(std::string(deployment.engine->release));
  ToProto(model, *response.mutable_model());
  ToProto(deployment.device, *response.mutable_device());
  return absl::OkStatus();
}

}  // namespace tileplan
