// How the engines spell a GPU in their file names.

#ifndef TILEPLAN_SERVER_EXPORT_DEVICE_NAMES_H_
#define TILEPLAN_SERVER_EXPORT_DEVICE_NAMES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/hardware/device.h"
#include "server/llm/engine/deployment.h"

namespace tileplan::exports {

// A board's spellings, and one more for a detected device's own name.
inline constexpr int64_t kMaxKnownNames = 5;
inline constexpr int64_t kMaxGivenNames = 16;

// The `given` names as the engine would write them, or with none, every known
// spelling. There is at least one, and none can take a file out of its folder.
absl::StatusOr<std::vector<std::string>> DeviceNames(
    const Device& device, llm::Engine engine,
    const std::vector<std::string>& given);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_DEVICE_NAMES_H_
