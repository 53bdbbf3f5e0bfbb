#include "client/cli/connection.h"

#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/rpc/services.h"

namespace tileplan::cli {

struct Connection::LocalServer {
  LocalServer() {
    grpc::ServerBuilder builder;
    services.AddTo(builder);
    server = builder.BuildAndStart();
  }
  ~LocalServer() { devices.StopProbe(); }

  DeviceCatalog devices{std::nullopt, {}};
  Services services{devices};
  std::unique_ptr<grpc::Server> server;
};

// A person or a script wants to hear at once that the server is down.
Connection::Connection(const CommonFlags& flags)
    : local_(flags.server.empty() ? std::make_unique<LocalServer>() : nullptr),
      client_(
          {.address = flags.server,
           .channel = local_ ? local_->server->InProcessChannel({}) : nullptr,
           .timeout = absl::Seconds(flags.timeout_s),
           .retry_time = absl::ZeroDuration(),
           .degrade = false}) {}

Connection::~Connection() = default;

}  // namespace tileplan::cli
