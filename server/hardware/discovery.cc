#include "server/hardware/discovery.h"

#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "server/hardware/child_process.h"
#include "server/hardware/device_json.h"

namespace tileplan {
namespace {

struct Attempt {
  const char* source;
  double share_of_timeout;
};

// HIP takes seconds to start on a node with eight GPUs. KFD is a few files.
constexpr Attempt kAttempts[] = {{"hip", 0.8}, {"kfd", 0.2}};

void AddReport(const ProbeReport& report, Discovery& discovery) {
  discovery.notes.insert(discovery.notes.end(), report.notes.begin(),
                         report.notes.end());
  for (size_t i = 0; i < report.devices.size(); ++i) {
    const absl::StatusOr<Device> device =
        MakeDetectedDevice(report.devices[i], report.source);
    if (device.ok()) {
      discovery.devices.push_back(*device);
      discovery.outcome = ProbeOutcome::kFound;
    } else {
      discovery.notes.push_back(
          absl::StrCat("left out GPU ", i, ": ", device.status().message()));
    }
  }
}

}  // namespace

std::string DefaultProbePath() {
  std::error_code ignored;  // Running the probe then fails, and says why.
  return std::filesystem::read_symlink("/proc/self/exe", ignored)
      .replace_filename("tileplan-probe");
}

Discovery Discover(const ProbeOptions& options, const std::stop_token& stop) {
  Discovery discovery = {.outcome = ProbeOutcome::kNoGpu};
  for (const Attempt& attempt : kAttempts) {
    const ChildResult child =
        RunChild({options.program, "--source", attempt.source},
                 options.timeout * attempt.share_of_timeout, stop);
    const absl::StatusOr<ProbeReport> report =
        child.output.ok() ? ParseProbeReport(*child.output)
                          : child.output.status();
    if (report.ok()) {
      AddReport(*report, discovery);
    } else {
      discovery.outcome = ProbeOutcome::kFailed;
      discovery.notes.push_back(
          absl::StrCat(attempt.source, " probe: ", report.status().message(),
                       child.stuck ? ", and is stuck in the driver" : ""));
    }
    // A driver that holds one process would hold the next too.
    if (!discovery.devices.empty() || child.stuck || stop.stop_requested()) {
      break;
    }
  }
  return discovery;
}

}  // namespace tileplan
