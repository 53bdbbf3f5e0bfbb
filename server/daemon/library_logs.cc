#include "server/daemon/library_logs.h"

#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

#include "absl/time/clock.h"
#include "google/protobuf/stubs/common.h"
#include "grpc/support/log.h"
#include "server/daemon/log.h"

// Protobuf moved to abseil's log in version 22, and gRPC in 1.65.
#if GOOGLE_PROTOBUF_VERSION < 4022000
#include "google/protobuf/stubs/logging.h"
#else
#define TILEPLAN_ABSEIL_LOGS
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/match.h"
#endif

namespace tileplan {
namespace {

// Any peer can make gRPC log a line, by failing a handshake.
void LogForLibrary(bool is_warning, const char* library, std::string detail) {
  constexpr int kMaxLinesPerSecond = 20;
  static constinit std::mutex mutex;
  static int64_t second = 0;
  static int count = 0;
  // Someone who is debugging wants every line.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) {
    const std::lock_guard lock(mutex);
    const int64_t now = absl::ToUnixSeconds(absl::Now());
    if (std::exchange(second, now) != now) count = 0;
    if (++count > kMaxLinesPerSecond) return;
  }
  Log(is_warning ? LogLevel::kWarning : LogLevel::kInfo, library,
      {{"detail", std::move(detail)}});
}

#ifdef TILEPLAN_ABSEIL_LOGS
class AbseilLogs final : public absl::LogSink {
  void Send(const absl::LogEntry& entry) override {
    LogForLibrary(entry.log_severity() > absl::LogSeverity::kInfo,
                  absl::StrContains(entry.source_filename(), "google/protobuf")
                      ? "protobuf"
                      : "grpc",
                  std::string(entry.text_message()));
  }
};

}  // namespace

void CaptureLibraryLogs() {
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new AbseilLogs);  // gRPC's threads may log until the exit.
}
#else
}  // namespace

void CaptureLibraryLogs() {
  gpr_set_log_function([](gpr_log_func_args* args) {
    LogForLibrary(args->severity == GPR_LOG_SEVERITY_ERROR, "grpc",
                  args->message);
  });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int,
         const std::string& text) { LogForLibrary(true, "protobuf", text); });
}
#endif

}  // namespace tileplan
