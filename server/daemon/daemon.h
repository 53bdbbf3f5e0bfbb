#ifndef TILEPLAN_SERVER_DAEMON_DAEMON_H_
#define TILEPLAN_SERVER_DAEMON_DAEMON_H_

#include <string>

#include "absl/status/status.h"
#include "server/hardware/discovery.h"
#include "server/rpc/wire.h"

namespace tileplan {

struct DaemonOptions {
  std::string listen = kDefaultAddress;
  std::string device_name;
  std::string device_file;
  std::string calibration;
  ProbeOptions probe;
  int parent_pid =
      0;  // If set, stop once this process is no longer our parent.
};

// Listens, probes, and serves until SIGTERM or SIGINT. Call it before starting
// any thread, since it blocks those signals in order to wait for them.
absl::Status RunDaemon(const DaemonOptions& options);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_DAEMON_H_
