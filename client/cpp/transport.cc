#include "client/cpp/transport.h"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#include "absl/random/random.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/security/credentials.h"
#include "server/base/error.h"
#include "server/rpc/wire.h"

namespace tileplan::internal {
namespace {

constexpr absl::Duration kFirstBackoff = absl::Milliseconds(20);
constexpr absl::Duration kLongestBackoff = absl::Milliseconds(500);
constexpr absl::Duration kGlanceTimeout = absl::Milliseconds(250);
constexpr int kIdleTimeoutMs = 60'000;

std::string ChooseAddress(const ClientOptions& options) {
  if (options.channel) return "the channel";
  if (!options.address.empty()) return options.address;
  const char* variable = std::getenv("TILEPLAN_SERVER");
  return variable != nullptr && *variable != '\0' ? variable : kDefaultAddress;
}

grpc::ChannelArguments ArgumentsFor(absl::Duration timeout) {
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetMaxReceiveMessageSize(-1);  // The server's limit is the one.
  // By default a name is looked up at most every 30 s, in which time a rolling
  // update can replace every replica.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // Most workers ask only while they start, and need hold no connection after.
  arguments.SetInt(GRPC_ARG_CLIENT_IDLE_TIMEOUT_MS, kIdleTimeoutMs);
  // A replica whose node has died closes nothing. Pings find that out in half
  // of a call's time, which leaves the rest for another replica.
  const auto ping_ms = static_cast<int>(absl::ToInt64Milliseconds(
      std::clamp(timeout / 4, absl::Seconds(1), absl::Hours(1))));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, ping_ms);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, ping_ms);
  arguments.SetInt("grpc.http2.ping_timeout_ms", ping_ms);
  // gRPC's own backoff grows to two minutes, which would outlast our retries.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // A proxy that was set for downloads cannot reach a server on this host.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A shared subchannel would bring its backoff into a new channel.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return arguments;
}

// A server that refuses a handshake just hangs up, and gRPC says only that.
absl::string_view HintFor(absl::string_view error, bool use_tls) {
  if (!absl::StrContains(error, "last error") ||
      !(absl::StrContains(error, "Socket closed") ||
        absl::StrContains(error, "reset by peer"))) {
    return "";
  }
  return use_tls ? "; the server may not use TLS, or may want a client "
                   "certificate that it trusts"
                 : "; if the server uses TLS, set TILEPLAN_TLS_CA";
}

}  // namespace

Clock::time_point FromNow(absl::Duration duration) {
  return Clock::now() +
         absl::ToChronoNanoseconds(std::min(duration, 365 * absl::Hours(24)));
}

Transport::Transport(const ClientOptions& options)
    : options_(options),
      address_(ChooseAddress(options)),
      access_(options.channel ? AccessOptions()
                              : WithVariables(options.access)) {}

absl::StatusOr<std::string> Transport::Call(const std::string& path,
                                            const std::string& request) {
  TILEPLAN_ASSIGN_OR_RETURN(const bool was_down, Admit());
  const absl::Duration retry_time =
      was_down ? absl::ZeroDuration() : options_.retry_time;
  const Clock::time_point deadline = FromNow(options_.timeout + retry_time);
  absl::StatusOr<std::string> reply =
      Attempt(path, request, FromNow(options_.timeout));
  const Clock::time_point give_up = FromNow(retry_time);
  for (absl::Duration backoff = kFirstBackoff;
       absl::IsUnavailable(reply.status()) && Clock::now() < give_up;
       backoff = std::min(2 * backoff, kLongestBackoff)) {
    // Jitter keeps a fleet's workers from coming back in the same instant.
    const double share = absl::Uniform(absl::BitGen(), 0.5, 1.0);
    std::this_thread::sleep_until(std::min(give_up, FromNow(share * backoff)));
    reply =
        Attempt(path, request, std::min(deadline, FromNow(options_.timeout)));
  }
  const std::lock_guard lock(mutex_);
  outage_ = IsUnreachable(reply.status()) ? reply.status() : absl::OkStatus();
  if (!outage_.ok()) {
    cool_until_ = FromNow(options_.cooldown);
    // A new channel connects when it is next used, and so knows at once.
    if (link_) link_ = NewLink(link_->credentials);
  }
  return reply;
}

absl::StatusOr<std::string> Transport::Glance(const std::string& path,
                                              const std::string& request) {
  TILEPLAN_RETURN_IF_ERROR(Admit().status());
  return Attempt(path, request,
                 FromNow(std::min(options_.timeout, kGlanceTimeout)));
}

absl::StatusOr<bool> Transport::Admit() {
  const std::lock_guard lock(mutex_);
  if (!outage_.ok() && Clock::now() < cool_until_) return outage_;
  return !outage_.ok();
}

absl::StatusOr<std::shared_ptr<const Transport::Link>>
Transport::CurrentLink() {
  const std::lock_guard lock(mutex_);
  if (!link_) {
    TILEPLAN_ASSIGN_OR_RETURN(const Credentials credentials,
                              ReadCredentials(access_));
    link_ = NewLink(credentials);
  }
  return link_;
}

std::shared_ptr<const Transport::Link> Transport::RenewedLink(
    const Link& used) {
  const absl::StatusOr<Credentials> credentials = ReadCredentials(access_);
  if (!credentials.ok() || *credentials == used.credentials) return nullptr;
  const std::lock_guard lock(mutex_);
  if (link_->credentials != *credentials) link_ = NewLink(*credentials);
  return link_;
}

std::shared_ptr<const Transport::Link> Transport::NewLink(
    const Credentials& credentials) const {
  if (options_.channel)
    return std::make_shared<Link>(Link{credentials, options_.channel});
  grpc::ChannelArguments arguments = ArgumentsFor(options_.timeout);
  if (!credentials.server_name.empty()) {
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, credentials.server_name);
  }
  const std::shared_ptr<grpc::ChannelCredentials> security =
      credentials.use_tls
          ? grpc::SslCredentials(
                {.pem_root_certs = credentials.authorities_pem,
                 .pem_private_key = credentials.identity.key_pem,
                 .pem_cert_chain = credentials.identity.chain_pem})
          : grpc::InsecureChannelCredentials();
  return std::make_shared<Link>(Link{
      credentials, grpc::CreateCustomChannel(address_, security, arguments)});
}

absl::StatusOr<std::string> Transport::Attempt(const std::string& path,
                                               const std::string& request,
                                               Clock::time_point deadline) {
  TILEPLAN_ASSIGN_OR_RETURN(const std::shared_ptr<const Link> link,
                            CurrentLink());
  absl::StatusOr<std::string> reply = Send(*link, path, request, deadline);
  // A refused certificate looks like a server that is not there.
  if (absl::IsUnauthenticated(reply.status()) ||
      absl::IsUnavailable(reply.status())) {
    if (const auto renewed = RenewedLink(*link))
      return Send(*renewed, path, request, deadline);
  }
  return reply;
}

absl::StatusOr<std::string> Transport::Send(const Link& link,
                                            const std::string& path,
                                            const std::string& request,
                                            Clock::time_point deadline) const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() +
                       (deadline - Clock::now()));
  if (!link.credentials.token.empty()) {
    context.AddMetadata("authorization", "Bearer " + link.credentials.token);
  }
  const grpc::Slice request_slice(request);
  const grpc::ByteBuffer request_buffer(&request_slice, 1);
  grpc::ByteBuffer reply_buffer;
  const auto finished = std::make_shared<std::promise<grpc::Status>>();
  grpc::GenericStub stub(link.channel);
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
    status = {code, absl::StrCat(
                        "no answer from ", address_, ": ", status.message(),
                        HintFor(status.message(), link.credentials.use_tls))};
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
