#include "client/cpp/transport.h"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#include "absl/random/random.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "server/base/error.h"
#include "server/rpc/wire.h"

namespace tileplan::internal {
namespace {

constexpr absl::Duration kFirstBackoff = absl::Milliseconds(20);
constexpr absl::Duration kLongestBackoff = absl::Milliseconds(500);
constexpr absl::Duration kGlanceTimeout = absl::Milliseconds(250);

std::string ChooseAddress(const ClientOptions& options) {
  if (options.channel) return "the channel";
  if (!options.address.empty()) return options.address;
  const char* variable = std::getenv("TILEPLAN_SERVER");
  return variable != nullptr && *variable != '\0' ? variable : kDefaultAddress;
}

std::shared_ptr<grpc::Channel> Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  // gRPC's own backoff grows to two minutes, which would outlast our retries.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // A proxy that was set for downloads cannot reach a server on this host.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A shared subchannel would bring its backoff into a new channel.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(),
                                   arguments);
}

}  // namespace

Clock::time_point FromNow(absl::Duration duration) {
  return Clock::now() +
         absl::ToChronoNanoseconds(std::min(duration, 365 * absl::Hours(24)));
}

Transport::Transport(const ClientOptions& options)
    : options_(options),
      address_(ChooseAddress(options)),
      channel_(options.channel ? options.channel : Connect(address_)) {}

absl::StatusOr<std::string> Transport::Call(const std::string& path,
                                            const std::string& request) {
  TILEPLAN_ASSIGN_OR_RETURN(const bool was_down, Admit());
  const Clock::time_point give_up =
      FromNow(was_down ? absl::ZeroDuration() : options_.retry_time);
  absl::StatusOr<std::string> reply = Attempt(path, request, options_.timeout);
  for (absl::Duration backoff = kFirstBackoff;
       absl::IsUnavailable(reply.status()) && Clock::now() < give_up;
       backoff = std::min(2 * backoff, kLongestBackoff)) {
    // Jitter keeps a fleet's workers from coming back in the same instant.
    const double share = absl::Uniform(absl::BitGen(), 0.5, 1.0);
    std::this_thread::sleep_until(std::min(give_up, FromNow(share * backoff)));
    reply = Attempt(path, request, options_.timeout);
  }
  const std::lock_guard lock(mutex_);
  outage_ = IsUnreachable(reply.status()) ? reply.status() : absl::OkStatus();
  if (!outage_.ok()) {
    cool_until_ = FromNow(options_.cooldown);
    // A new channel connects when it is next used, and so knows at once.
    if (!options_.channel) channel_ = Connect(address_);
  }
  return reply;
}

absl::StatusOr<std::string> Transport::Glance(const std::string& path,
                                              const std::string& request) {
  TILEPLAN_RETURN_IF_ERROR(Admit().status());
  return Attempt(path, request, std::min(options_.timeout, kGlanceTimeout));
}

absl::StatusOr<bool> Transport::Admit() {
  const std::lock_guard lock(mutex_);
  if (!outage_.ok() && Clock::now() < cool_until_) return outage_;
  return !outage_.ok();
}

std::shared_ptr<grpc::Channel> Transport::channel() {
  const std::lock_guard lock(mutex_);
  return channel_;
}

absl::StatusOr<std::string> Transport::Attempt(const std::string& path,
                                               const std::string& request,
                                               absl::Duration timeout) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() +
                       (FromNow(timeout) - Clock::now()));
  const grpc::Slice request_slice(request);
  const grpc::ByteBuffer request_buffer(&request_slice, 1);
  grpc::ByteBuffer reply_buffer;
  const auto finished = std::make_shared<std::promise<grpc::Status>>();
  grpc::GenericStub stub(channel());
  stub.UnaryCall(
      &context, path, {}, &request_buffer, &reply_buffer,
      [finished](const grpc::Status& status) { finished->set_value(status); });
  grpc::Status outcome = finished->get_future().get();

  grpc::Slice reply;
  if (outcome.ok()) outcome = reply_buffer.DumpToSingleSlice(&reply);
  if (outcome.ok()) return std::string(reply.begin(), reply.end());

  // We never cancel, so that code means a server that was shutting down.
  const auto code = outcome.error_code() == grpc::CANCELLED
                        ? absl::StatusCode::kUnavailable
                        : static_cast<absl::StatusCode>(outcome.error_code());
  absl::Status status(code, outcome.error_message());
  if (IsUnreachable(status)) {
    status = {code, absl::StrCat("no answer from ", address_, ": ",
                                 status.message())};
  }
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto error = trailers.find(kErrorTrailer);
      error != trailers.end()) {
    status.SetPayload(kErrorTrailer,
                      absl::Cord(absl::string_view(error->second.data(),
                                                   error->second.size())));
  }
  return status;
}

}  // namespace tileplan::internal
