// Reads GPUs from the topology that the amdkfd kernel driver publishes in
// sysfs. That needs no ROCm installation.

#ifndef TILEPLAN_SERVER_HARDWARE_PROBE_KFD_H_
#define TILEPLAN_SERVER_HARDWARE_PROBE_KFD_H_

#include <cstdint>
#include <string>

#include "server/hardware/device_json.h"

namespace tileplan {

struct PciAddress {
  int64_t domain = 0;
  int64_t bus = 0;
  int64_t device = 0;

  bool operator==(const PciAddress&) const = default;
};

// `root` is the topology folder, which holds nodes/. Reports the GPUs that the
// environment leaves visible, in the order that HIP would number them.
ProbeReport ProbeKfd(const std::string& root);

// The first partition of the card at `address`. Empty if there is none.
DeviceSpec KfdGpuAt(const std::string& root, const PciAddress& address);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_PROBE_KFD_H_
