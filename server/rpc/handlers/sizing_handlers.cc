#include <algorithm>
#include <string>
#include <vector>

#include "server/base/error.h"
#include "server/llm/plan.h"
#include "server/llm/search/sizing.h"
#include "server/rpc/convert/deployment_convert.h"
#include "server/rpc/convert/device_convert.h"
#include "server/rpc/convert/memory_convert.h"
#include "server/rpc/convert/model_convert.h"
#include "server/rpc/convert/serving_convert.h"
#include "server/rpc/handlers/handlers.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan {
namespace {

constexpr int64_t kMaxWorkloads = 256;

// Each vendor's switches are dropped on the other's devices.
absl::StatusOr<llm::Offer> ParseOffer(const Call& call,
                                      const v1::DeviceOffer& in,
                                      const llm::Deployment& common) {
  llm::Offer offer = {common};
  if (in.price_per_gpu_hour() != 0)
    offer.price_per_gpu_hour = in.price_per_gpu_hour();
  llm::Deployment& deployment = offer.deployment;
  TILEPLAN_RETURN_IF_ERROR(SetDevice(call, in.device(), deployment));
  if (deployment.Platform().runs_aiter) {
    deployment.force_triton = false;
  } else {
    deployment.aiter = false;
    deployment.aiter_moe.reset();
  }
  return offer;
}

double LimitOf(double ms) { return ms == 0 ? llm::kNoLimit : ms; }

template <typename Message>
void SetPool(const llm::SizedPool& pool, Message& out) {
  tileplan::ToProto(pool.layout, *out.mutable_layout());
  out.set_replica_count(static_cast<int32_t>(pool.replica_count));
  tileplan::ToProto(pool.launch, *out.mutable_launch());
}

void SetSized(const llm::Sized& sized, v1::SizedDeployment& out) {
  tileplan::ToProto(sized.device, *out.mutable_device());
  SetPool(sized.pool, out);
  if (sized.prefill) SetPool(*sized.prefill, *out.mutable_prefill());
  out.set_gpu_count(static_cast<int32_t>(sized.gpu_count));
  tileplan::ToProto(sized.serving, *out.mutable_serving());
  out.set_requests_per_second(sized.requests_per_second);
  if (sized.price_per_hour) out.set_price_per_hour(*sized.price_per_hour);
  if (sized.price_per_million_tokens)
    out.set_price_per_million_output_tokens(*sized.price_per_million_tokens);
  out.mutable_warnings()->Assign(sized.warnings.begin(), sized.warnings.end());
}

}  // namespace

absl::Status Handle(Call& call, const v1::PredictServingRequest& request,
                    v1::PredictServingResponse& response) {
  TILEPLAN_RETURN_IF_ERROR(
      CheckCount("workloads", request.workloads_size(), kMaxWorkloads));
  if (request.workloads().empty())
    return InvalidField("workloads", "is empty; give at least one");
  TILEPLAN_ASSIGN_WITHIN("deployment", const DeployedModel deployed,
                         ParseDeployment(call, request.deployment()));
  const auto& [model, deployment] = deployed;
  if (!llm::CanBeTimed(deployment.device))
    return InvalidField(
        "deployment.device",
        "needs memory_gb_per_s to be timed; set it, or name a base_profile");
  llm::PlanOptions options;
  for (int i = 0; i < request.workloads_size(); ++i) {
    const llm::Workload& workload =
        options.workloads.emplace_back(ParseWorkload(request.workloads(i)));
    TILEPLAN_RETURN_IF_ERROR(
        Within(Indexed("workloads", i),
               llm::CheckWorkload(workload, model, deployment)));
  }
  TILEPLAN_ASSIGN_OR_RETURN(options.runs, ParseRuns(request.runs()));
  TILEPLAN_RETURN_IF_ERROR(
      CheckReplySize(call.limits, kServingPointBytes * request.workloads_size(),
                     "send fewer workloads"));
  TILEPLAN_ASSIGN_OR_RETURN(
      const llm::Plan plan,
      llm::PlanModel(model, deployment, options, call.model, call.budget));
  ToProto(deployment.device, *response.mutable_device());
  response.mutable_assumptions()->Assign(plan.assumptions.begin(),
                                         plan.assumptions.end());
  for (const llm::Violation& violation : plan.violations)
    ToProto(violation, *response.add_violations());
  if (!plan.violations.empty()) return absl::OkStatus();
  for (const llm::ServingPoint& point : plan.serving)
    ToProto(point, *response.add_points());
  ToProto(plan.memory, deployment.device, *response.mutable_memory());
  ToProto(plan.launch, *response.mutable_launch());
  response.mutable_warnings()->Assign(plan.warnings.begin(),
                                      plan.warnings.end());
  return absl::OkStatus();
}

absl::Status Handle(Call& call, const v1::SizeDeploymentRequest& request,
                    v1::SizeDeploymentResponse& response) {
  if (ParseLayout(request.deployment()) != llm::Layout())
    return InvalidField("deployment",
                        "gives a layout, which sizing would ignore; leave its "
                        "parallel sizes unset, or call PredictServing");
  if (request.deployment().device().device_case() !=
      v1::DeviceRef::DEVICE_NOT_SET)
    return InvalidField("deployment.device",
                        "is set, which sizing would ignore; put it in devices");
  TILEPLAN_RETURN_IF_ERROR(
      CheckCount("devices", request.devices_size(), llm::kMaxOffers));
  TILEPLAN_ASSIGN_WITHIN("deployment", const DeployedModel deployed,
                         ParseWithoutDevice(call, request.deployment()));
  std::vector<llm::Offer> offers;
  for (int i = 0; i < std::max(request.devices_size(), 1); ++i) {
    const v1::DeviceOffer& offer = request.devices().empty()
                                       ? v1::DeviceOffer::default_instance()
                                       : request.devices(i);
    TILEPLAN_ASSIGN_WITHIN(Indexed("devices", i), offers.emplace_back(),
                           ParseOffer(call, offer, deployed.deployment));
  }
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<llm::UserRun> runs,
                            ParseRuns(request.runs()));
  const llm::SizingGoal goal = {ParseWorkload(request.workload()),
                                request.requests_per_second(),
                                request.max_gpu_count(),
                                LimitOf(request.max_time_to_first_token_ms()),
                                LimitOf(request.max_time_per_output_token_ms()),
                                request.separate_prefill()};
  TILEPLAN_ASSIGN_OR_RETURN(
      const llm::Sizing sizing,
      llm::SizeDeployment(deployed.model, offers, goal, runs, call.budget));
  for (const llm::Sized& sized : sizing.choices)
    SetSized(sized, *response.add_choices());
  for (const llm::Sized& sized : sizing.frontier)
    SetSized(sized, *response.add_frontier());
  response.mutable_notes()->Assign(sizing.notes.begin(), sizing.notes.end());
  response.mutable_assumptions()->Assign(sizing.assumptions.begin(),
                                         sizing.assumptions.end());
  ToProto(deployed.model, *response.mutable_model());
  response.set_engine_release(std::string(deployed.deployment.engine->release));
  return absl::OkStatus();
}

}  // namespace tileplan
