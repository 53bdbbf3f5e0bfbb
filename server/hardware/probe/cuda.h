// Asks NVIDIA's driver, if it is installed, for its GPUs.

#ifndef TILEPLAN_SERVER_HARDWARE_PROBE_CUDA_H_
#define TILEPLAN_SERVER_HARDWARE_PROBE_CUDA_H_

#include "server/hardware/device_json.h"

namespace tileplan {

// Creates no context, so it takes none of a GPU's memory. The driver itself
// applies CUDA_VISIBLE_DEVICES.
ProbeReport ProbeCuda();

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_PROBE_CUDA_H_
