// From a request's Deployment to checked C++ types.

#ifndef TILEPLAN_SERVER_RPC_CONVERT_DEPLOYMENT_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_DEPLOYMENT_CONVERT_H_

#include "absl/status/statusor.h"
#include "server/llm/engine/deployment.h"
#include "server/rpc/call.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan {

struct DeployedModel {
  llm::Model model;
  llm::Deployment deployment;
};

absl::StatusOr<DeployedModel> ParseDeployment(Call& call,
                                              const v1::Deployment& deployment);

// The first two steps of that, for a request with several devices. They leave
// it unchecked.
absl::StatusOr<DeployedModel> ParseWithoutDevice(
    Call& call, const v1::Deployment& deployment);
absl::Status SetDevice(const Call& call, const v1::DeviceRef& reference,
                       llm::Deployment& deployment);

const llm::EngineRules& RulesOf(v1::Engine engine);

llm::Layout ParseLayout(const v1::Deployment& deployment);
llm::Layout ParseLayout(const v1::ParallelLayout& layout);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_DEPLOYMENT_CONVERT_H_
