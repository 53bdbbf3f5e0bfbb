#include "client/cli/commands/connection.h"

#include <cstdlib>

#include "client/cli/commands/parse.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/base/error.h"
#include "server/rpc/transport/services.h"

namespace tileplan::cli {

struct Connection::LocalServer {
  explicit LocalServer(const CommonFlags& flags) {
    if (flags.models) services.SetModels(flags.models);
    grpc::ServerBuilder builder;
    services.AddTo(builder);
    server = builder.BuildAndStart();
  }
  ~LocalServer() { devices.StopProbe(); }

  DeviceCatalog devices{std::nullopt, {}};
  Services services{devices};
  std::unique_ptr<grpc::Server> server;
};

absl::Status LoadCalibration(CommonFlags& common) {
  if (common.calibration.empty()) return absl::OkStatus();
  if (!common.server.empty()) {
    // The variable may well be meant for that server.
    if (common.calibration ==
        absl::NullSafeStringView(std::getenv("TILEPLAN_CALIBRATION")))
      return absl::OkStatus();
    return UsageError("--calibration", common.calibration,
                      "none with --server; give the file to tileplan-server");
  }
  const Progress progress("reading the calibration");
  TILEPLAN_ASSIGN_OR_RETURN(common.models,
                            Models::CalibratedByFile(common.calibration));
  return absl::OkStatus();
}

namespace {

std::shared_ptr<grpc::Channel> ChannelTo(grpc::Server& server) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);  // The server's limit is the one.
  return server.InProcessChannel(arguments);
}

}  // namespace

// A person or a script wants to hear at once that the server is down.
Connection::Connection(const CommonFlags& flags)
    : local_(flags.server.empty() ? std::make_unique<LocalServer>(flags)
                                  : nullptr),
      client_({.address = flags.server,
               .channel = local_ ? ChannelTo(*local_->server) : nullptr,
               .timeout = absl::Seconds(flags.timeout_s),
               .retry_time = absl::ZeroDuration(),
               .degrade = false,
               .access = flags.access}) {}

Connection::~Connection() = default;

}  // namespace tileplan::cli
