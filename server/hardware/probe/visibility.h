// Which GPUs the environment leaves to a ROCm program, and in what order.

#ifndef TILEPLAN_SERVER_HARDWARE_PROBE_VISIBILITY_H_
#define TILEPLAN_SERVER_HARDWARE_PROBE_VISIBILITY_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tileplan {

struct Visibility {
  std::vector<size_t> indices;
  std::vector<std::string> notes;  // One for each variable that hides a GPU.
};

// Applies ROCR_VISIBLE_DEVICES, and then HIP_VISIBLE_DEVICES or else
// CUDA_VISIBLE_DEVICES. `unique_ids` has each GPU's, or 0 if it has none.
Visibility VisibleGpus(const std::vector<uint64_t>& unique_ids);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_PROBE_VISIBILITY_H_
