// The devices that one server knows: the profiles, and either a default device
// that it was given or those that it finds.

#ifndef TILEPLAN_SERVER_HARDWARE_CATALOG_H_
#define TILEPLAN_SERVER_HARDWARE_CATALOG_H_

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/hardware/device.h"
#include "server/hardware/discovery.h"

namespace tileplan {

// Thread-safe, and only ProbeHere blocks. Whatever depends on the probe fails
// with PROBE_PENDING until that has run to its end.
class DeviceCatalog {
 public:
  // With a `default_device`, the probe never runs.
  DeviceCatalog(std::optional<Device> default_device, ProbeOptions probe);

  // Starts the probe, if it has not been started, and calls `then` once it has
  // ended or been stopped: on the probe's thread, or at once on this one.
  void AfterProbe(std::function<void()> then);

  // In place of AfterProbe, for a caller that may start no thread. It blocks.
  // If it gives up, the probe is still pending.
  void ProbeHere(const std::function<bool()>& gives_up);

  // Returns once the callbacks that were waiting have run.
  void StopProbe();

  // Valid for as long as the catalog.
  absl::StatusOr<const Discovery*> discovery() const;

  // The given device, else the first one detected.
  absl::StatusOr<Device> Default() const;

  // The given device, a profile or a detected one.
  absl::StatusOr<Device> Find(absl::string_view name) const;

 private:
  void Probe(const std::stop_token& stop);

  const std::optional<Device> default_device_;
  const ProbeOptions probe_;
  mutable std::mutex mutex_;
  bool ended_ = false;
  std::optional<Discovery> discovery_;  // Set at most once.
  std::vector<std::function<void()>> waiting_;
  std::jthread prober_;
};

// The device named by a --device or a --device-file flag, if either is set.
absl::StatusOr<std::optional<Device>> DeviceFromFlags(const std::string& name,
                                                      const std::string& path);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_HARDWARE_CATALOG_H_
