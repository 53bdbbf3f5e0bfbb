// From the model planner's answers to model.proto.

#ifndef TILEPLAN_SERVER_RPC_CONVERT_MODEL_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_MODEL_CONVERT_H_

#include "server/llm/plan.h"
#include "server/llm/search/search.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan {

// The most that one node's flags take in a reply.
inline constexpr int64_t kNodeLaunchBytes = 512;

void ToProto(const llm::Model& model, v1::ModelSummary& out);
void ToProto(const llm::Layout& layout, v1::ParallelLayout& out);
void ToProto(const llm::Violation& violation, v1::Violation& out);
void ToProto(const llm::LaunchCommand& command, v1::Launch& out);
void ToProto(const llm::Plan& plan, const llm::Deployment& deployment,
             v1::PlanModelResponse& out);
void ToProto(const llm::Search& search, const Device& device,
             v1::SearchLayoutsResponse& out);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_MODEL_CONVERT_H_
