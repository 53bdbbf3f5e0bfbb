// Devices as JSON: the report that tileplan-probe prints, and device files.
// Keys are the field names of the API's Device message.

#ifndef TILEPLAN_SERVER_HARDWARE_DEVICE_JSON_H_
#define TILEPLAN_SERVER_HARDWARE_DEVICE_JSON_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/hardware/device.h"

namespace tileplan {

// What one driver said, with nothing filled in or checked.
struct ProbeReport {
  DeviceSource source = DeviceSource::kHip;
  std::vector<DeviceSpec> devices;
  std::vector<std::string> notes;  // Why devices may be missing.
};

std::string ToJson(const ProbeReport& report);
absl::StatusOr<ProbeReport> ParseProbeReport(absl::string_view json);

// Reads a file that holds one device, or a saved probe report, of which it
// takes the first usable device.
absl::StatusOr<Device> ReadDeviceFile(const std::string& path);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_DEVICE_JSON_H_
