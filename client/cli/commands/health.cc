#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/connection.h"
#include "client/cli/render/output.h"
#include "grpc/health/v1/health.pb.h"
#include "server/base/error.h"
#include "server/rpc/wire.h"

namespace tileplan::cli {

absl::Status RunHealth(const CommonFlags& common) {
  using grpc::health::v1::HealthCheckResponse;
  // Asking a service in our own process would be a check that cannot fail.
  CommonFlags flags = common;
  if (flags.server.empty()) flags.server = kDefaultAddress;
  TILEPLAN_ASSIGN_OR_RETURN(const bool serving, Connection(flags)->IsServing());
  HealthCheckResponse health;
  health.set_status(serving ? HealthCheckResponse::SERVING
                            : HealthCheckResponse::NOT_SERVING);
  if (common.json) {
    PrintJson(health);
  } else {
    absl::PrintF("%s\n",
                 HealthCheckResponse::ServingStatus_Name(health.status()));
  }
  if (serving) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      flags.server,
      " is starting or stopping, or lacks a GPU that it requires"));
}

}  // namespace tileplan::cli
