// This process, as the operating system sees it.

#ifndef TILEPLAN_SERVER_DAEMON_PROCESS_H_
#define TILEPLAN_SERVER_DAEMON_PROCESS_H_

#include <csignal>
#include <string>

#include "absl/time/time.h"

namespace tileplan {

// Each worker holds a connection, and the usual soft limit is 1,024.
void RaiseOpenFileLimit();

// Blocks SIGTERM and SIGINT in order to wait for them, so make it before
// starting any thread.
class StopSignals {
 public:
  StopSignals();

  // Returns the cause. A `parent_pid` other than 0 also ends the wait, once
  // that process is no longer our parent.
  std::string Wait(int parent_pid) const;

  // Another signal cuts it short.
  void Sleep(absl::Duration duration) const;

 private:
  sigset_t signals_;
};

struct ProcessUsage {
  double cpu_seconds = 0;
  double resident_bytes = 0;
};

ProcessUsage MeasureProcess();

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_PROCESS_H_
