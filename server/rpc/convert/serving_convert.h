// Workloads and runs from a request, and serving times to a reply.

#ifndef TILEPLAN_SERVER_RPC_CONVERT_SERVING_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_SERVING_CONVERT_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "server/llm/timing/user_runs.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan {

// The most that a ServingPoint takes in a reply.
inline constexpr int64_t kServingPointBytes = 1024;

llm::Workload ParseWorkload(const v1::Workload& workload);

// Errors name the field `runs`.
absl::StatusOr<std::vector<llm::UserRun>> ParseRuns(
    const google::protobuf::RepeatedPtrField<v1::ServingRun>& runs);

void ToProto(const llm::ServingPoint& point, v1::ServingPoint& out);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_SERVING_CONVERT_H_
