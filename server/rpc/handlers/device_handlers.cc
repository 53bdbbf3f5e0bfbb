#include "server/base/error.h"
#include "server/hardware/profiles.h"
#include "server/rpc/build_info.h"
#include "server/rpc/convert/device_convert.h"
#include "server/rpc/convert/enums.h"
#include "server/rpc/handlers/handlers.h"
#include "server/rpc/limits.h"

namespace tileplan {
namespace {

constexpr std::pair<ProbeOutcome, v1::ProbeOutcome> kOutcomes[] = {
    {ProbeOutcome::kSkipped, v1::PROBE_OUTCOME_SKIPPED},
    {ProbeOutcome::kFound, v1::PROBE_OUTCOME_FOUND},
    {ProbeOutcome::kNoGpu, v1::PROBE_OUTCOME_NO_GPU},
    {ProbeOutcome::kFailed, v1::PROBE_OUTCOME_FAILED},
};

}  // namespace

absl::Status Handle(Call& call, const v1::GetServerInfoRequest& /*request*/,
                    v1::GetServerInfoResponse& response) {
  response.set_version(kVersion);
  v1::Limits& limits = *response.mutable_limits();
  for (const LimitField& field : kLimitFields) {
    v1::Limits::GetReflection()->SetInt64(
        &limits, v1::Limits::descriptor()->FindFieldByName(field.name),
        call.limits.*field.member);
  }

  TILEPLAN_ASSIGN_OR_RETURN(const Discovery* discovery,
                            call.devices.discovery());
  v1::Probe& probe = *response.mutable_probe();
  probe.set_outcome(EnumToProto<kOutcomes>(discovery->outcome));
  for (const std::string& note : discovery->notes) probe.add_notes(note);
  return absl::OkStatus();
}

absl::Status Handle(Call& call, const v1::ListDevicesRequest& /*request*/,
                    v1::ListDevicesResponse& response) {
  TILEPLAN_ASSIGN_OR_RETURN(const Discovery* discovery,
                            call.devices.discovery());
  for (const Device& device : discovery->devices) {
    ToProto(device, *response.add_detected());
  }
  for (const Device& device : Profiles())
    ToProto(device, *response.add_profiles());
  if (const absl::StatusOr<Device> device = call.devices.Default();
      device.ok()) {
    ToProto(*device, *response.mutable_default_device());
  }
  return absl::OkStatus();
}

}  // namespace tileplan
