#ifndef TILEPLAN_SERVER_DAEMON_DAEMON_H_
#define TILEPLAN_SERVER_DAEMON_DAEMON_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/daemon/tls.h"
#include "server/flags/planning_options.h"
#include "server/rpc/transport/services.h"
#include "server/rpc/wire.h"

namespace tileplan {

inline constexpr char kDefaultHttpAddress[] = "127.0.0.1:7471";

// docs/server.md describes the flag for each.
struct DaemonOptions {
  std::string listen = kDefaultAddress;
  std::string http_listen;  // Empty means the default address, if it is free.
  bool has_http_api = true;
  std::vector<std::string> http_hosts;
  std::optional<mode_t> socket_mode;
  absl::Duration max_connection_age = absl::Minutes(5);  // Zero means none.

  PlanningOptions planning;
  bool require_gpu = false;

  TlsFiles tls;
  std::string token_file;

  ServiceOptions service;

  absl::Duration drain_delay;
  // With the chart's delay, this fits in Kubernetes' default grace of 30 s.
  absl::Duration drain_timeout = absl::Seconds(20);
  int parent_pid = 0;
};

// Listens, probes, and serves until SIGTERM or SIGINT. Call it before starting
// any thread, since it blocks those signals in order to wait for them.
absl::Status RunDaemon(const DaemonOptions& options);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_DAEMON_H_
