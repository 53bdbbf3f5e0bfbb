#include "server/hardware/catalog.h"

#include <utility>

#include "absl/strings/match.h"
#include "server/base/error.h"
#include "server/hardware/device_json.h"
#include "server/hardware/profiles.h"

namespace tileplan {

DeviceCatalog::DeviceCatalog(std::optional<Device> default_device,
                             ProbeOptions probe)
    : default_device_(std::move(default_device)), probe_(std::move(probe)) {
  if (default_device_) {
    ended_ = true;
    discovery_.emplace();
  }
}

void DeviceCatalog::AfterProbe(std::function<void()> then) {
  std::unique_lock lock(mutex_);
  if (ended_) {
    lock.unlock();
    then();
    return;
  }
  waiting_.push_back(std::move(then));
  if (!prober_.joinable()) {
    prober_ =
        std::jthread([this](const std::stop_token& stop) { Probe(stop); });
  }
}

void DeviceCatalog::Probe(const std::stop_token& stop) {
  Discovery found = Discover(probe_, [&] { return stop.stop_requested(); });
  std::unique_lock lock(mutex_);
  ended_ = true;
  // A probe that was cut short says nothing about the machine.
  if (!stop.stop_requested()) discovery_ = std::move(found);
  const std::vector<std::function<void()>> waiting =
      std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& then : waiting) then();
}

void DeviceCatalog::ProbeHere(const std::function<bool()>& gives_up) {
  Discovery found = Discover(probe_, gives_up);
  if (gives_up()) return;
  const std::lock_guard lock(mutex_);
  if (!discovery_) discovery_ = std::move(found);
}

void DeviceCatalog::StopProbe() {
  std::unique_lock lock(mutex_);
  ended_ = true;
  const std::jthread stopping = std::move(prober_);
  lock.unlock();
}

absl::StatusOr<const Discovery*> DeviceCatalog::discovery() const {
  const std::lock_guard lock(mutex_);
  if (discovery_) return &*discovery_;
  return CallError(
      Reason::kProbePending,
      "the server has not finished looking for GPUs; try again shortly");
}

absl::StatusOr<Device> DeviceCatalog::Default() const {
  if (default_device_) return *default_device_;
  TILEPLAN_ASSIGN_OR_RETURN(const Discovery* found, discovery());
  if (!found->devices.empty()) return found->devices.front();
  return FieldError(Reason::kNoDevice, "",
                    "is unset, and no GPU was detected; name a profile, such "
                    "as mi300x, or describe a custom device. `tileplan "
                    "devices` says why none was found");
}

absl::StatusOr<Device> DeviceCatalog::Find(absl::string_view name) const {
  if (default_device_ && absl::EqualsIgnoreCase(default_device_->name, name)) {
    return *default_device_;
  }
  absl::StatusOr<Device> profile = FindProfile(name);
  if (profile.ok()) return profile;
  TILEPLAN_ASSIGN_OR_RETURN(const Discovery* found, discovery());
  for (const Device& device : found->devices) {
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
