// tileplan-server: flags.

#include <cstdlib>

#include "CLI/CLI.hpp"
#include "server/daemon/daemon.h"
#include "server/daemon/flags.h"
#include "server/daemon/log.h"
#include "server/rpc/build_info.h"

int main(int argc, char** argv) {
  tileplan::DaemonOptions options;
  double probe_timeout_s = absl::ToDoubleSeconds(options.probe.timeout);

  CLI::App app(
      "Serves GEMM tile choices, and shard and padding plans, over gRPC.",
      "tileplan-server");
  app.set_version_flag("--version", tileplan::kVersion);
  app.add_option("--listen", options.listen, "HOST:PORT, or unix:PATH")
      ->envname("TILEPLAN_LISTEN")
      ->capture_default_str();
  tileplan::AddDeviceFlags(app, options.device_name, options.device_file,
                           "for requests that name none; skips the probe");
  app.add_option("--calibration", options.calibration,
                 "A file from `tileplan calibrate`; reloaded when it changes")
      ->envname("TILEPLAN_CALIBRATION");
  app.add_option("--probe-timeout-s", probe_timeout_s,
                 "How long the search for GPUs may take")
      ->envname("TILEPLAN_PROBE_TIMEOUT_S")
      ->check(tileplan::SecondsUpTo(600))
      ->capture_default_str();
  app.add_option("--parent-pid", options.parent_pid,
                 "Stop when this process, which started the server, exits")
      ->envname("TILEPLAN_PARENT_PID")
      ->check(CLI::PositiveNumber);
  app.footer(
      "Examples:\n"
      "  tileplan-server\n"
      "  tileplan-server --listen unix:/run/tileplan.sock --device mi300x");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : 2;
  }
  options.probe.timeout = absl::Seconds(probe_timeout_s);

  const absl::Status status = tileplan::RunDaemon(options);
  if (status.ok()) return EXIT_SUCCESS;
  tileplan::Log(tileplan::LogLevel::kError, "cannot start",
                {{"error", std::string(status.message())}});
  return EXIT_FAILURE;
}
