#include "server/hardware/discovery.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/hardware/child_process.h"
#include "server/hardware/device_json.h"

namespace tileplan {
namespace {

struct Attempt {
  const char* source;
  double ends_at;  // As a share of the timeout.
};

// HIP or CUDA takes seconds to start on a node with eight GPUs, and fails at
// once where it is not installed. KFD is a few files, and comes last because it
// also lists the small GPU inside a Ryzen.
constexpr Attempt kAttempts[] = {{"hip", 0.8}, {"cuda", 0.9}, {"kfd", 1}};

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

Discovery Discover(const ProbeOptions& options,
                   const std::function<bool()>& gives_up) {
  Discovery discovery = {.outcome = ProbeOutcome::kNoGpu};
  absl::Duration spent;
  for (const Attempt& attempt : kAttempts) {
    const absl::Duration allowed = options.timeout * attempt.ends_at - spent;
    const absl::Time start = absl::Now();
    const ChildResult child = RunChild(
        {options.program, "--source", attempt.source}, allowed, gives_up);
    spent += std::min(absl::Now() - start, allowed);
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
    if (!discovery.devices.empty() || child.stuck || (gives_up && gives_up())) {
      break;
    }
  }
  return discovery;
}

}  // namespace tileplan
