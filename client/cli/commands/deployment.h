// From the flags of a model and its layout to the API's Deployment.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_DEPLOYMENT_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_DEPLOYMENT_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/cli/commands/model_commands.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::cli {

// Reads the model's files. The layout is left unset.
// Unless the flags give the engine's version, it is that of the engine in
// `engine_dir`, or else of python3's, if there is one.
absl::StatusOr<v1::Deployment> MakeDeployment(
    const ModelFlags& flags, const std::string& engine_dir = "");

absl::Status SetLayout(const LayoutFlags& flags, v1::Deployment& deployment);
void SetLayout(const v1::ParallelLayout& layout, v1::Deployment& deployment);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_DEPLOYMENT_H_
