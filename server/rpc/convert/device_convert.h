#ifndef TILEPLAN_SERVER_RPC_CONVERT_DEVICE_CONVERT_H_
#define TILEPLAN_SERVER_RPC_CONVERT_DEVICE_CONVERT_H_

#include "absl/status/statusor.h"
#include "server/hardware/device.h"
#include "server/rpc/call.h"
#include "tileplan/v1/device.pb.h"

namespace tileplan {

absl::StatusOr<Device> ResolveDevice(const Call& call,
                                     const v1::DeviceRef& reference);

void ToProto(const Device& device, v1::Device& out);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_DEVICE_CONVERT_H_
