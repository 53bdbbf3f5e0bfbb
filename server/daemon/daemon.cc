#include "server/daemon/daemon.h"

#include <unistd.h>

#include <chrono>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "grpc/health/v1/health.pb.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/base/error.h"
#include "server/daemon/file_watcher.h"
#include "server/daemon/listener.h"
#include "server/daemon/log.h"
#include "server/hardware/catalog.h"
#include "server/rpc/build_info.h"
#include "server/rpc/services.h"

namespace tileplan {
namespace {

// For calls in flight. An open health Watch would otherwise hold us for ever.
constexpr std::chrono::seconds kShutdownGrace(3);

sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE,
              SIG_IGN);  // Losing the log's reader is no reason to die.
  std::signal(SIGCHLD, SIG_DFL);  // If ignored, it hides how the probe ended.
  return signals;
}

// Polls for the parent, because the kernel's parent-death signal comes when the
// thread that started us ends, and a pipe would be held open by forked workers.
std::string WaitForStop(const sigset_t& signals, int parent_pid) {
  constexpr timespec kPollInterval = {.tv_nsec = 100'000'000};
  while (parent_pid == 0 || getppid() == parent_pid) {
    const int signal = sigtimedwait(&signals, nullptr,
                                    parent_pid == 0 ? nullptr : &kPollInterval);
    if (signal > 0) return signal == SIGINT ? "SIGINT" : "SIGTERM";
  }
  return "the parent has exited";
}

absl::Status CannotListen(const std::string& address, absl::string_view cause) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", address, ": ", cause));
}

std::unique_ptr<grpc::Server> StartServer(Services& services,
                                          const std::string& target,
                                          int& port) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Reflection can describe the health service only if we link its messages.
  google::protobuf::LinkMessageReflection<
      grpc::health::v1::HealthCheckRequest>();

  grpc::ServerBuilder builder;
  // By default a second server would share our port, and half of our calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddListeningPort(target, grpc::InsecureServerCredentials(), &port);
  services.AddTo(builder);
  return builder.BuildAndStart();
}

void SetServing(grpc::Server& server, bool serving) {
  grpc::HealthCheckServiceInterface& health = *server.GetHealthCheckService();
  for (const std::string& name : Services::Names()) {
    health.SetServingStatus(name, serving);
  }
  health.SetServingStatus("", serving);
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

// Returns the fingerprint.
absl::StatusOr<std::string> Calibrate(Services& services,
                                      const std::string& path) {
  if (path.empty()) return kFingerprint;
  TILEPLAN_ASSIGN_OR_RETURN(auto models, Models::CalibratedByFile(path));
  return services.SetModels(std::move(models));
}

void Recalibrate(Services& services, const std::string& path) {
  const absl::StatusOr<std::string> fingerprint = Calibrate(services, path);
  if (fingerprint.ok()) {
    Log(LogLevel::kInfo, "calibration reloaded",
        {{"fingerprint", *fingerprint}});
  } else {
    Log(LogLevel::kError, "keeping the last good calibration",
        {{"error", std::string(fingerprint.status().message())}});
  }
}

}  // namespace

absl::Status RunDaemon(const DaemonOptions& options) {
  CaptureLibraryLogs();
  TILEPLAN_ASSIGN_OR_RETURN(
      std::optional<Device> given_device,
      DeviceFromFlags(options.device_name, options.device_file));
  const sigset_t stop_signals = BlockStopSignals();
  const auto address = ListenAddress::Claim(options.listen);
  if (!address.ok())
    return CannotListen(options.listen, address.status().message());

  DeviceCatalog devices(std::move(given_device), options.probe);
  Services services(devices);
  FileWatcher calibration({options.calibration});
  TILEPLAN_ASSIGN_OR_RETURN(const std::string fingerprint,
                            Calibrate(services, options.calibration));
  if (!options.calibration.empty()) {
    calibration.Start([&] { Recalibrate(services, options.calibration); });
  }
  int port = 0;
  const std::unique_ptr<grpc::Server> server =
      StartServer(services, (*address)->target(), port);
  if (server == nullptr) {
    return CannotListen(options.listen, "gRPC refused it; its log is above");
  }
  SetServing(*server, false);
  Log(LogLevel::kInfo, "listening",
      {{"address", (*address)->BoundTarget(port)},
       {"version", kVersion},
       {"fingerprint", fingerprint}});

  devices.AfterProbe([&] {
    const absl::StatusOr<const Discovery*> discovery = devices.discovery();
    if (!discovery.ok()) return;
    LogDiscovery(**discovery);
    SetServing(*server, true);
    const absl::StatusOr<Device> device = devices.Default();
    Log(LogLevel::kInfo, "serving",
        {{"default_device", device.ok() ? device->name : ""}});
  });

  Log(LogLevel::kInfo, "stopping",
      {{"cause", WaitForStop(stop_signals, options.parent_pid)}});
  devices.StopProbe();
  server->GetHealthCheckService()->Shutdown();
  server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  Log(LogLevel::kInfo, "stopped");
  return absl::OkStatus();
}

}  // namespace tileplan
