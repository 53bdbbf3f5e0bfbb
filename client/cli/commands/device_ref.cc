#include "client/cli/commands/device_ref.h"

#include <algorithm>

#include "server/base/error.h"
#include "server/hardware/device_json.h"
#include "server/rpc/convert/device_convert.h"

namespace tileplan::cli {

absl::Status SetDevice(const std::string& name, const std::string& path,
                       v1::DeviceRef& out) {
  if (path.empty()) {
    if (!name.empty()) out.set_name(name);
    return absl::OkStatus();
  }
  TILEPLAN_ASSIGN_OR_RETURN(Device device, ReadDeviceFile(path));
  // The service fills these in again, and then knows that they are guesses.
  for (const FigureInfo& figure : kFigures) {
    if (std::ranges::count(device.unconfirmed, figure.name) > 0)
      device.figures.*figure.member = 0;
  }
  ToProto(device, *out.mutable_custom());
  return absl::OkStatus();
}

}  // namespace tileplan::cli
