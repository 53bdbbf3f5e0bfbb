// Runs a program that may crash, hang or even refuse to die, as one stuck in a
// GPU driver can.

#ifndef TILEPLAN_SERVER_HARDWARE_CHILD_PROCESS_H_
#define TILEPLAN_SERVER_HARDWARE_CHILD_PROCESS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tileplan {

struct ChildResult {
  // Its standard output if it exited with 0 in time, or else what went wrong.
  absl::StatusOr<std::string> output;
  // True if it survived SIGKILL.
  bool stuck = false;
};

// Runs `command`, whose first word is a path, and discards its standard error.
// Returns soon after `timeout`, or once `gives_up` is true, whatever the child
// does.
ChildResult RunChild(const std::vector<std::string>& command,
                     absl::Duration timeout,
                     const std::function<bool()>& gives_up);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_CHILD_PROCESS_H_
