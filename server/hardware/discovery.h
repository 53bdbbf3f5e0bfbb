// Finds this machine's GPUs by running tileplan-probe. The driver is never
// loaded into our own process, so it cannot crash or hang it.

#ifndef TILEPLAN_SERVER_HARDWARE_DISCOVERY_H_
#define TILEPLAN_SERVER_HARDWARE_DISCOVERY_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/hardware/device.h"

namespace tileplan {

enum class ProbeOutcome : uint8_t {
  kSkipped,  // A device was named, so nothing was asked.
  kFound,
  kNoGpu,   // The drivers answered, and had no GPU that we can plan for.
  kFailed,  // None was found, and a probe crashed, hung or could not run.
};

struct Discovery {
  ProbeOutcome outcome = ProbeOutcome::kSkipped;
  std::vector<Device> devices;
  std::vector<std::string> notes;  // What went wrong or was left out.
};

// tileplan-probe, beside the running program.
std::string DefaultProbePath();

struct ProbeOptions {
  std::string program = DefaultProbePath();
  absl::Duration timeout = absl::Seconds(10);  // For all the drivers together.
};

// Asks HIP, CUDA and KFD until one has a GPU, each in a process of its own.
Discovery Discover(const ProbeOptions& options,
                   const std::function<bool()>& gives_up);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_DISCOVERY_H_
