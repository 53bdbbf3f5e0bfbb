// Asks whichever HIP runtime is installed, 5, 6 or 7, for its GPUs.

#ifndef TILEPLAN_SERVER_HARDWARE_PROBE_HIP_H_
#define TILEPLAN_SERVER_HARDWARE_PROBE_HIP_H_

#include <string>

#include "server/hardware/device_json.h"

namespace tileplan {

// Makes query calls only. Runtimes before 7 cannot count dies, so that figure
// then comes from the KFD topology under `kfd_root`.
ProbeReport ProbeHip(const std::string& kfd_root);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_PROBE_HIP_H_
