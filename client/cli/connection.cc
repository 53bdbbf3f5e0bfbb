#include "client/cli/connection.h"

#include <chrono>
#include <future>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/impl/codegen/proto_utils.h"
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

Connection::Connection(const CommonFlags& flags) : flags_(flags) {
  if (flags.server.empty()) {
    local_ = std::make_unique<LocalServer>();
    channel_ = local_->server->InProcessChannel({});
  } else {
    channel_ =
        grpc::CreateChannel(flags.server, grpc::InsecureChannelCredentials());
  }
}

Connection::~Connection() = default;

absl::Status Connection::Invoke(const std::string& path,
                                const google::protobuf::Message& request,
                                google::protobuf::Message& response) {
  using google::protobuf::Message;
  grpc::ClientContext context;
  context.set_deadline(
      absl::ToChronoTime(absl::Now() + absl::Seconds(flags_.timeout_s)));
  std::promise<grpc::Status> finished;
  grpc::TemplatedGenericStub<Message, Message>(channel_).UnaryCall(
      &context, path, {}, &request, &response,
      [&](const grpc::Status& status) { finished.set_value(status); });
  const grpc::Status status = finished.get_future().get();
  if (status.error_code() == grpc::UNAVAILABLE ||
      status.error_code() == grpc::DEADLINE_EXCEEDED) {
    return absl::UnavailableError(
        absl::StrCat("no answer from ", local_ ? "the service" : flags_.server,
                     ": ", status.error_message()));
  }
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

}  // namespace tileplan::cli
