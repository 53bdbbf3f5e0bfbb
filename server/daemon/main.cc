// tileplan-server: flags.

#include <cstdlib>
#include <functional>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/daemon/daemon.h"
#include "server/daemon/flags.h"
#include "server/daemon/log.h"
#include "server/rpc/build_info.h"

namespace tileplan {
namespace {

constexpr int kExitUsage = 2;
constexpr int kSecondsPerDay = 86400;

// Adds flags, each with the variable of its name. Values are checked here and
// not by CLI11's validators, under which some releases ignore a bad variable.
class ServerFlags {
 public:
  explicit ServerFlags(CLI::App& app) : app_(app) {}

  void Group(const std::string& title) { app_.option_defaults()->group(title); }

  // `parse` returns false unless the text is what is `wanted`.
  CLI::Option* Add(const std::string& name, const std::string& help,
                   const std::string& wanted,
                   const std::function<bool(const std::string&)>& parse) {
    const auto check = [=](const std::string& text) {
      if (parse(text)) return;
      throw CLI::ValidationError(absl::StrCat("--", name, " (",
                                              VariableOf(name), ") is \"", text,
                                              "\"; give ", wanted));
    };
    return app_.add_option_function<std::string>("--" + name, check, help)
        ->envname(VariableOf(name));
  }

  void Text(const std::string& name, std::string& value,
            const std::string& help) {
    app_.add_option("--" + name, value, help)
        ->envname(VariableOf(name))
        ->capture_default_str();
  }

  // An empty path, as from a shell variable that is not set, must not turn a
  // protection off.
  void File(const std::string& name, std::string& path,
            const std::string& help) {
    Add(name, help, "a file's path", [&path](const std::string& text) {
      path = text;
      return !text.empty();
    })->type_name("FILE");
  }

  void Integer(const std::string& name, int64_t& value, int64_t least,
               int64_t most, const std::string& help) {
    Add(name, help, absl::StrCat("a whole number from ", least, " to ", most),
        [&value, least, most](const std::string& text) {
          return absl::SimpleAtoi(text, &value) && value >= least &&
                 value <= most;
        })
        ->type_name("INT")
        ->default_str(absl::StrCat(value));
  }

  void Seconds(const std::string& name, absl::Duration& value, double least,
               double most, const std::string& help) {
    Add(name, help,
        absl::StrCat("a number of seconds from ", least, " to ", most),
        [&value, least, most](const std::string& text) {
          double seconds = 0;
          if (!absl::SimpleAtod(text, &seconds)) return false;
          value = absl::Seconds(seconds);
          return seconds >= least && seconds <= most;
        })
        ->type_name("SECONDS")
        ->default_str(absl::StrCat(absl::ToDoubleSeconds(value)));
  }

  static std::string VariableOf(const std::string& name) {
    return "TILEPLAN_" +
           absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
  }

 private:
  CLI::App& app_;
};

void AddListeningFlags(ServerFlags& flags, DaemonOptions& options) {
  flags.Group("Listening");
  flags.Text("listen", options.listen, "For gRPC: HOST:PORT, or unix:PATH");
  flags.Text(
      "http-listen", options.http_listen,
      absl::StrCat("For /healthz, /readyz and /metrics: HOST:PORT, or off; ",
                   kDefaultHttpAddress, " by default"));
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
  flags.Integer("threads", options.thread_count, 1, 1 << 10,
                "Threads for costly calls; one for each core by default");
  flags.Integer("max-waiting-calls", options.max_waiting_calls, 1, 1 << 20,
                "Costly calls that may wait for a thread; more are refused");
  flags.Integer("cache-bytes", options.cache_bytes, 0, int64_t{1} << 40,
                "Memory for cached answers; 0 for no cache");
  flags.Group("Limits on one request");
  for (const LimitField& limit : kLimitFields) {
    flags.Integer(absl::StrReplaceAll(limit.name, {{"_", "-"}}),
                  options.limits.*limit.member, limit.least, limit.most,
                  limit.meaning);
  }
}

void AddFlags(CLI::App& app, DaemonOptions& options) {
  ServerFlags flags(app);
  AddListeningFlags(flags, options);

  flags.Group("Devices and models");
  AddDeviceFlags(app, options.device_name, options.device_file,
                 "for requests that name none; skips the probe");
  flags.Seconds("probe-timeout-s", options.probe.timeout, 0.001, 600,
                "How long the search for GPUs may take");
  app.add_flag("--require-gpu", options.require_gpu,
               "Report NOT_SERVING unless the probe finds a GPU")
      ->envname(ServerFlags::VariableOf("require-gpu"));
  flags.Text("calibration", options.calibration,
             "A file from `tileplan calibrate`, perhaps in gzip; reloaded when "
             "it changes");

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
      !(options.device_name + options.device_file).empty()) {
    throw CLI::ValidationError(
        "--require-gpu needs the probe, which --device and --device-file skip");
  }
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Serves GEMM tile choices, and shard and padding plans, over gRPC.",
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
  try {
    app.parse(argc, argv);
    CheckTogether(options);
    if (app.count("--max-request-bytes") > 0 &&
        app.count("--max-model-request-bytes") == 0)
      options.service.limits.max_model_request_bytes =
          options.service.limits.max_request_bytes;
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
