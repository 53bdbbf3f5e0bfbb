// From the flags of a workload and its runs to a request.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_WORKLOAD_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_WORKLOAD_H_

#include "absl/status/status.h"
#include "client/cli/commands/model_commands.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::cli {

absl::Status SetWorkload(
    const WorkloadFlags& flags, v1::Workload& workload,
    google::protobuf::RepeatedPtrField<v1::ServingRun>& runs);

template <typename Request>
absl::Status SetWorkload(const WorkloadFlags& flags, Request& request) {
  return SetWorkload(flags, *request.mutable_workload(),
                     *request.mutable_runs());
}

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_WORKLOAD_H_
