// Built-in devices, for planning without the GPU at hand.

#ifndef TILEPLAN_SERVER_HARDWARE_PROFILES_H_
#define TILEPLAN_SERVER_HARDWARE_PROFILES_H_

#include <span>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/hardware/device.h"

namespace tileplan {

std::span<const Device> Profiles();

// In any letter case. The error lists the names that exist.
absl::StatusOr<Device> FindProfile(absl::string_view name);

// The profile that a name such as "AMD Instinct MI325X" mentions, or null.
const Device* BoardMentioned(absl::string_view name, Arch arch);

// That, or else the architecture's most common one. Null if it has none.
const Device* BoardNamed(absl::string_view name, Arch arch);
const Device* BoardOf(const Device& device);

// NVIDIA's drivers report a peak clock that the matrix units do not reach.
int64_t MatrixMhz(const Device& device);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_PROFILES_H_
