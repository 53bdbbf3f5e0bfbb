#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_DEVICE_REF_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_DEVICE_REF_H_

#include <string>

#include "absl/status/status.h"
#include "tileplan/v1/device.pb.h"

namespace tileplan::cli {

// From --device or --device-file. With neither, `out` is left unset.
absl::Status SetDevice(const std::string& name, const std::string& path,
                       v1::DeviceRef& out);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_DEVICE_REF_H_
