#include "server/daemon/daemon.h"

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/base/error.h"
#include "server/base/heap.h"
#include "server/daemon/acceptor.h"
#include "server/daemon/drain.h"
#include "server/daemon/file_watcher.h"
#include "server/daemon/health.h"
#include "server/daemon/http_port.h"
#include "server/daemon/library_logs.h"
#include "server/daemon/listener.h"
#include "server/daemon/log.h"
#include "server/daemon/metrics.h"
#include "server/daemon/process.h"
#include "server/daemon/tokens.h"
#include "server/hardware/catalog.h"
#include "server/rpc/build_info.h"

namespace tileplan {
namespace {

// Half of the least that tileplan's clients leave between pings.
constexpr int kMinPingIntervalMs = 500;

absl::Status CannotListen(const std::string& address, absl::string_view cause) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", address, ": ", cause));
}

void LogDiscovery(const Discovery& discovery) {
  const bool failed = discovery.outcome == ProbeOutcome::kFailed;
  for (const std::string& note : discovery.notes) {
    Log(failed ? LogLevel::kWarning : LogLevel::kInfo, "probe",
        {{"note", note}});
  }
  for (const Device& device : discovery.devices) {
    Log(LogLevel::kInfo, "detected",
        {{"name", device.name},
         {"arch", std::string(InfoOf(device.arch).name)},
         {"cu_count", device.figures.cu_count},
         {"xcd_count", device.figures.xcd_count}});
  }
}

class Daemon {
 public:
  Daemon(const DaemonOptions& options, std::optional<Device> given_device)
      : options_(options),
        devices_(std::move(given_device), options.planning.probe) {}

  absl::Status Start() {
    auto address = ListenAddress::Claim(options_.listen);
    if (!address.ok())
      return CannotListen(options_.listen, address.status().message());
    address_ = *std::move(address);
    TILEPLAN_RETURN_IF_ERROR(FollowFiles());
    TILEPLAN_RETURN_IF_ERROR(StartHttp());
    TILEPLAN_RETURN_IF_ERROR(StartGrpc());
    WarnIfExposed();
    devices_.AfterProbe(
        [this, start = absl::Now()] { OnProbeEnd(absl::Now() - start); });
    return absl::OkStatus();
  }

  void Stop(const std::string& cause, const StopSignals& signals) {
    health_.SetState(ServerState::kDraining);
    Log(LogLevel::kInfo, "stopping", {{"cause", cause}});
    signals.Sleep(options_.drain_delay);
    devices_.StopProbe();
    health_.EndWatches();
    acceptor_.Stop();
    address_->Close();
    const absl::Time deadline = absl::Now() + options_.drain_timeout;
    if (http_) http_->exchanges().Close();
    bool is_finished = Drain(*server_, services_, options_.drain_timeout);
    if (http_) is_finished &= http_->exchanges().Drain(deadline);
    if (!is_finished) {
      Log(LogLevel::kWarning, "calls were cancelled at --drain-timeout-s");
    }
  }

 private:
  // Reads some files, and returns what the log should say of them. A failure is
  // tried again, unless it is DATA_LOSS.
  using Loader = std::function<absl::StatusOr<LogField>(const FileChange&)>;

  void SetTrouble(ServerState trouble, bool has_it) {
    if (!health_.SetTrouble(trouble, has_it)) return;
    Log(has_it ? LogLevel::kError : LogLevel::kInfo,
        has_it ? "not ready" : "recovered",
        {{"cause", kServerStateNames[static_cast<int>(trouble)]}});
  }

  ServiceOptions WithHooks(ServiceOptions service) {
    service.observe = std::bind_front(&Metrics::Observe, &metrics_);
    if (!options_.token_file.empty())
      service.authorize = std::bind_front(&AcceptedTokens::Check, &tokens_);
    return service;
  }

  // A bad file stops the start, but later it only leaves the last good one.
  absl::Status Follow(const std::string& subject,
                      std::vector<std::string> paths, const Loader& load) {
    if (paths.front().empty()) return absl::OkStatus();
    FileWatcher& watcher = watchers_.emplace_back(std::move(paths));
    TILEPLAN_RETURN_IF_ERROR(load({}).status());
    metrics_.SetReloadSucceeded(subject, true);
    watcher.Start([this, subject, load, logged = absl::OkStatus()](
                      const FileChange& change) mutable {
      const absl::StatusOr<LogField> loaded = load(change);
      const bool is_news =
          std::exchange(logged, loaded.status()) != loaded.status() ||
          change.age == absl::ZeroDuration();
      metrics_.SetReloadSucceeded(subject, loaded.ok());
      if (loaded.ok()) {
        Log(LogLevel::kInfo, subject + " reloaded", {*loaded});
      } else if (is_news) {
        Log(LogLevel::kError, "keeping the last good " + subject,
            {{"error", std::string(loaded.status().message())}});
      }
      return loaded.ok() || absl::IsDataLoss(loaded.status());
    });
    return absl::OkStatus();
  }

  absl::Status FollowFiles() {
    metrics_.SetFingerprint(kFingerprint);
    TILEPLAN_RETURN_IF_ERROR(
        Follow("calibration", {options_.planning.calibration},
               [this](const FileChange&) { return LoadCalibration(); }));
    TILEPLAN_RETURN_IF_ERROR(
        Follow("tokens", {options_.token_file},
               std::bind_front(&Daemon::LoadTokens, this)));
    TILEPLAN_RETURN_IF_ERROR(
        Follow("certificate",
               {options_.tls.cert, options_.tls.key, options_.tls.client_ca},
               [this](const FileChange&) { return LoadTls(); }));
    if (options_.tls.cert.empty()) return absl::OkStatus();
    const auto check_dates = [this] {
      SetTrouble(ServerState::kInvalidCertificate, !tls_.IsValidNow());
    };
    check_dates();
    certificate_clock_.emplace(check_dates);
    return absl::OkStatus();
  }

  absl::StatusOr<LogField> LoadCalibration() {
    auto models = Models::CalibratedByFile(options_.planning.calibration);
    // Bad content stays bad, and may be long to parse.
    if (!models.ok())
      return absl::IsFailedPrecondition(models.status())
                 ? models.status()
                 : absl::DataLossError(models.status().message());
    const std::string fingerprint = services_.SetModels(*std::move(models));
    ReturnFreedMemory();
    metrics_.SetFingerprint(fingerprint);
    return LogField("fingerprint", fingerprint);
  }

  absl::StatusOr<LogField> LoadTokens(const FileChange& change) {
    TILEPLAN_ASSIGN_OR_RETURN(const int64_t count,
                              tokens_.Load(options_.token_file, change));
    SetTrouble(ServerState::kNoTokens, count == 0);
    return LogField("count", count);
  }

  absl::StatusOr<LogField> LoadTls() {
    TILEPLAN_ASSIGN_OR_RETURN(const absl::Time expiry, tls_.Load());
    metrics_.SetCertificateExpiry(expiry);
    return LogField("expiry", absl::FormatTime(expiry, absl::UTCTimeZone()));
  }

  web::OpenPages ProbePages() {
    // The version is that of Prometheus's text format.
    static constexpr char kText[] = "text/plain; version=0.0.4; charset=utf-8";
    web::OpenPages pages;
    pages["/healthz"] = [] { return http::Response{200, kText, "ok\n"}; };
    pages["/readyz"] = [this] {
      const ServerState state = health_.state();
      return http::Response{
          state == ServerState::kServing ? 200 : 503, kText,
          absl::StrCat(kServerStateNames[static_cast<int>(state)], "\n")};
    };
    pages["/metrics"] = [this] {
      return http::Response{200, kText,
                            metrics_.Scrape(health_.state(), services_.load(),
                                            acceptor_.counts())};
    };
    return pages;
  }

  absl::Status StartHttp() {
    if (options_.http_listen == "off") return absl::OkStatus();
    const bool is_default = options_.http_listen.empty();
    const std::string address =
        is_default ? kDefaultHttpAddress : options_.http_listen;
    auto claim = ListenAddress::ClaimTcp(address, "--http-listen");
    const absl::Status status =
        claim.ok() ? (*claim)->Listen(std::nullopt) : claim.status();
    if (status.ok()) {
      http_.emplace(*std::move(claim), *address_, options_, tls_, services_,
                    ProbePages());
      return absl::OkStatus();
    }
    absl::Status failure = CannotListen(address, status.message());
    if (!is_default) return failure;
    // A port that nobody asked for should not stop a host's second server.
    Log(LogLevel::kWarning, "running without HTTP",
        {{"error", std::string(failure.message())}});
    return absl::OkStatus();
  }

  absl::Status StartGrpc() {
    if (const absl::Status status = address_->Listen(options_.socket_mode);
        !status.ok())
      return CannotListen(options_.listen, status.message());
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.AddChannelArgument(
        GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
        kMinPingIntervalMs);
    // A client looks for new replicas only when it loses a connection.
    if (!address_->is_unix() &&
        options_.max_connection_age > absl::ZeroDuration()) {
      builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                                 static_cast<int>(absl::ToInt64Milliseconds(
                                     options_.max_connection_age)));
    }
    const std::shared_ptr<grpc::experimental::ExternalConnectionAcceptor>
        intake = builder.experimental().AddExternalConnectionAcceptor(
            grpc::ServerBuilder::experimental_type::ExternalConnectionType::
                FROM_FD,
            tls_.MakeCredentials());
    builder.RegisterService(&health_);
    services_.AddTo(builder);

    server_ = builder.BuildAndStart();
    if (server_ == nullptr)
      return CannotListen(options_.listen, "gRPC refused it; its log is above");
    const auto take = [intake](int listener, int connection) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters
          parameters = {listener, connection};
      intake->HandleNewConnection(&parameters);
    };
    acceptor_.Start(address_->sockets(),
                    {take, std::bind_front(&Daemon::SetTrouble, this,
                                           ServerState::kNoDescriptors)});
    Log(LogLevel::kInfo, "listening",
        {{"address", address_->target()},
         {"http_address", http_ ? http_->address().target() : "off"},
         {"http_api", HasHttpApi() ? "on" : "off"},
         {"version", kVersion},
         {"fingerprint", metrics_.fingerprint()}});
    return absl::OkStatus();
  }

  bool HasHttpApi() const { return http_ && http_->CheckOpen().ok(); }

  void WarnIfExposed() const {
    const bool is_local =
        address_->is_local() && (!HasHttpApi() || http_->address().is_local());
    if (is_local || !options_.tls.cert.empty()) return;
    Log(LogLevel::kWarning, "listening beyond loopback without TLS",
        {{"risk", options_.token_file.empty()
                      ? "anyone who can reach the port can call; see "
                        "--tls-cert and --token-file"
                      : "the token crosses the network in plain text; see "
                        "--tls-cert"}});
  }

  void OnProbeEnd(absl::Duration duration) {
    const absl::StatusOr<const Discovery*> discovery = devices_.discovery();
    if (!discovery.ok()) return;
    LogDiscovery(**discovery);
    metrics_.SetProbe(**discovery, duration);
    const absl::StatusOr<Device> device = devices_.Default();
    if (options_.require_gpu && !device.ok()) {
      health_.SetState(ServerState::kNoGpu);
      Log(LogLevel::kError, "not serving",
          {{"error", "no GPU was found, and --require-gpu is set"}});
    } else if (health_.SetState(ServerState::kServing)) {
      Log(LogLevel::kInfo, "serving",
          {{"default_device", device.ok() ? device->name : ""}});
    }
  }

  // Each uses only those above it.
  const DaemonOptions& options_;
  std::unique_ptr<ListenAddress> address_;
  Metrics metrics_{options_.service};
  AcceptedTokens tokens_;
  ServerTls tls_{options_.tls};
  DeviceCatalog devices_;
  Services services_{devices_, WithHooks(options_.service)};
  HealthService health_{Services::Names()};
  std::list<FileWatcher> watchers_;
  std::optional<Ticker> certificate_clock_;
  std::unique_ptr<grpc::Server> server_;
  Acceptor acceptor_;
  std::optional<HttpPort> http_;
};

}  // namespace

absl::Status RunDaemon(const DaemonOptions& options) {
  CaptureLibraryLogs();
  RaiseOpenFileLimit();
  KeepFreedMemory();
  TILEPLAN_ASSIGN_OR_RETURN(std::optional<Device> given_device,
                            DeviceFromFlags(options.planning.device_name,
                                            options.planning.device_file));
  const StopSignals signals;
  {
    Daemon daemon(options, std::move(given_device));
    TILEPLAN_RETURN_IF_ERROR(daemon.Start());
    daemon.Stop(signals.Wait(options.parent_pid), signals);
  }
  Log(LogLevel::kInfo, "stopped");
  return absl::OkStatus();
}

}  // namespace tileplan
