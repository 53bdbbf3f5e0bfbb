// tileplan-server: flags.

#include <cstdlib>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/daemon/daemon.h"
#include "server/daemon/log.h"
#include "server/flags/completion.h"
#include "server/flags/server_flags.h"
#include "server/rpc/build_info.h"

namespace tileplan {
namespace {

constexpr int kExitUsage = 2;
constexpr int kSecondsPerDay = 86400;

void AddListeningFlags(ServerFlags& flags, DaemonOptions& options) {
  flags.Group("Listening");
  flags.Text("listen", options.listen, "For gRPC: HOST:PORT, or unix:PATH");
  flags.Text("http-listen", options.http_listen,
             absl::StrCat("For health, metrics, the JSON routes and the page: "
                          "HOST:PORT, or off; ",
                          kDefaultHttpAddress, " by default"));
  flags
      .Add("http-api", "off keeps that port to health and metrics", "on or off",
           [&options](const std::string& text) {
             options.has_http_api = text == "on";
             return text == "on" || text == "off";
           })
      ->type_name("on|off");
  flags
      .Add("http-hosts",
           "Names that HTTP clients call this server by, with commas between",
           "names with no scheme and no port, such as gpu1,gpu1.example",
           [&options](const std::string& text) {
             options.http_hosts =
                 absl::StrSplit(text, absl::ByAnyChar(", "), absl::SkipEmpty());
             return text.find_first_of(":/*") == std::string::npos;
           })
      ->type_name("NAMES");
  flags
      .Add("socket-mode", "Who may use a Unix socket, such as 660",
           "three octal digits, such as 660",
           [&options](const std::string& text) {
             char* end = nullptr;
             const uint64_t mode = std::strtoull(text.c_str(), &end, 8);
             options.socket_mode = static_cast<mode_t>(mode);
             return text.size() >= 3 && *end == '\0' && mode <= 0777;
           })
      ->type_name("OCTAL");
  flags.Seconds(
      "max-connection-age-s", options.max_connection_age, 0, kSecondsPerDay,
      "When a client must reconnect, and so finds new replicas; 0 for never");
}

void AddAccessFlags(ServerFlags& flags, DaemonOptions& options) {
  flags.Group("Access (each file is reloaded when it changes)");
  flags.File("tls-cert", options.tls.cert,
             "A certificate chain in PEM; turns TLS on");
  flags.File("tls-key", options.tls.key, "Its key");
  flags.File(
      "tls-client-ca", options.tls.client_ca,
      "Authorities in PEM; every client must show a certificate from one");
  flags.File("token-file", options.token_file,
             "Bearer tokens, one to a line; every call must carry one");
}

void AddLoadFlags(ServerFlags& flags, ServiceOptions& options) {
  flags.Group("Load");
  AddThreadsFlag(flags, options.thread_count);
  flags.Integer("max-waiting-calls", options.max_waiting_calls, 1, 1 << 20,
                "Costly calls that may wait for a thread; more are refused");
  flags.Integer("cache-bytes", options.cache_bytes, 0, int64_t{1} << 40,
                "Memory for cached answers; 0 for no cache");
  flags.Group("Limits on one request");
  AddLimitFlags(flags, options.limits);
}

void AddFlags(CLI::App& app, DaemonOptions& options) {
  ServerFlags flags(app);
  AddListeningFlags(flags, options);

  flags.Group("Devices and models");
  AddPlanningFlags(flags, options.planning);
  app.add_flag("--require-gpu", options.require_gpu,
               "Report NOT_SERVING unless the probe finds a GPU")
      ->envname(ServerFlags::VariableOf("require-gpu"));

  AddAccessFlags(flags, options);
  AddLoadFlags(flags, options.service);

  flags.Group("Stopping");
  flags.Seconds("drain-delay-s", options.drain_delay, 0, kSecondsPerDay,
                "How long to go on taking calls after reporting NOT_SERVING");
  flags.Seconds("drain-timeout-s", options.drain_timeout, 0, kSecondsPerDay,
                "How long accepted calls then have to finish");
  flags
      .Add("parent-pid",
           "Stop when this process, which started the server, exits",
           "a process id",
           [&options](const std::string& text) {
             return absl::SimpleAtoi(text, &options.parent_pid) &&
                    options.parent_pid > 0;
           })
      ->type_name("INT");
}

void CheckTogether(const DaemonOptions& options) {
  if (options.tls.cert.empty() != options.tls.key.empty()) {
    throw CLI::ValidationError("give --tls-cert and --tls-key together");
  }
  if (options.tls.cert.empty() && !options.tls.client_ca.empty()) {
    throw CLI::ValidationError(
        "--tls-client-ca needs --tls-cert and --tls-key");
  }
  if (options.require_gpu &&
      !(options.planning.device_name + options.planning.device_file).empty()) {
    throw CLI::ValidationError(
        "--require-gpu needs the probe, which --device and --device-file skip");
  }
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Serves plans for models, GEMM tiles, shards and padding, over gRPC and "
      "HTTP.",
      "tileplan-server");
  app.set_version_flag("--version", kVersion);
  app.footer(
      "Examples:\n"
      "  tileplan-server\n"
      "  tileplan-server --listen unix:/run/tileplan.sock --socket-mode 660 "
      "--require-gpu\n"
      "  tileplan-server --listen 0.0.0.0:7470 --tls-cert tls.crt --tls-key "
      "tls.key --token-file token");
  DaemonOptions options;
  AddFlags(app, options);
  if (Complete(app, {argv + 1, argv + argc})) return EXIT_SUCCESS;
  try {
    app.parse(argc, argv);
    CheckTogether(options);
    CompleteLimits(app, options.service.limits);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kExitUsage;
  }

  const absl::Status status = RunDaemon(options);
  if (!status.ok())
    Log(LogLevel::kError, "cannot start",
        {{"error", std::string(status.message())}});
  FlushLog();
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace tileplan

int main(int argc, char** argv) { return tileplan::Main(argc, argv); }
