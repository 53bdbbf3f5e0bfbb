// The devices that one server knows: the profiles, and either a default device
// that it was given or those that it finds.

#ifndef TILEPLAN_SERVER_HARDWARE_CATALOG_H_
#define TILEPLAN_SERVER_HARDWARE_CATALOG_H_

#include <atomic>
#include <mutex>
#include <optional>
#include <stop_token>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/hardware/device.h"
#include "server/hardware/discovery.h"

namespace tileplan {

// Thread-safe. The probe runs once, in the first call that needs it, and other
// such calls wait for it. Finding a profile never does.
class DeviceCatalog {
 public:
  // With a `default_device`, the probe never runs.
  DeviceCatalog(std::optional<Device> default_device, ProbeOptions probe);

  const Discovery& discovery();

  // Whether no call will wait for the probe.
  bool ready() const { return ready_; }

  // Ends a probe that is running, or has yet to run, as a failure.
  void StopProbe() { stop_.request_stop(); }

  // The given device, else the first one detected.
  absl::StatusOr<Device> Default();

  // A profile, the given device or a detected one.
  absl::StatusOr<Device> Find(absl::string_view name);

 private:
  const std::optional<Device> default_device_;
  const ProbeOptions probe_;
  std::stop_source stop_;
  std::once_flag probed_;
  std::atomic<bool> ready_;
  Discovery discovery_;
};

// The device named by a --device or a --device-file flag, if either is set.
absl::StatusOr<std::optional<Device>> DeviceFromFlags(const std::string& name,
                                                      const std::string& path);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_CATALOG_H_
