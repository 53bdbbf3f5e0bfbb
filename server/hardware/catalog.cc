#include "server/hardware/catalog.h"

#include <utility>

#include "absl/strings/match.h"
#include "server/base/error.h"
#include "server/hardware/device_json.h"
#include "server/hardware/profiles.h"

namespace tileplan {

DeviceCatalog::DeviceCatalog(std::optional<Device> default_device,
                             ProbeOptions probe)
    : default_device_(std::move(default_device)),
      probe_(std::move(probe)),
      ready_(default_device_.has_value()) {}

const Discovery& DeviceCatalog::discovery() {
  std::call_once(probed_, [this] {
    if (!default_device_) discovery_ = Discover(probe_, stop_.get_token());
    ready_ = true;
  });
  return discovery_;
}

absl::StatusOr<Device> DeviceCatalog::Default() {
  if (default_device_) return *default_device_;
  if (!discovery().devices.empty()) return discovery().devices.front();
  return FieldError(Reason::kNoDevice, "",
                    "is unset, and no GPU was detected; name a profile, such "
                    "as mi300x, or describe a custom device");
}

absl::StatusOr<Device> DeviceCatalog::Find(absl::string_view name) {
  absl::StatusOr<Device> profile = FindProfile(name);
  if (profile.ok()) return profile;
  if (default_device_ && absl::EqualsIgnoreCase(default_device_->name, name)) {
    return *default_device_;
  }
  for (const Device& device : discovery().devices) {
    if (absl::EqualsIgnoreCase(device.name, name)) return device;
  }
  return profile;
}

absl::StatusOr<std::optional<Device>> DeviceFromFlags(const std::string& name,
                                                      const std::string& path) {
  std::optional<Device> device;
  if (!path.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(device, ReadDeviceFile(path));
  } else if (!name.empty()) {
    TILEPLAN_ASSIGN_WITHIN("--device", device, FindProfile(name));
  }
  return device;
}

}  // namespace tileplan
