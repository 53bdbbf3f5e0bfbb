#include "server/base/error.h"
#include "server/gemm/table.h"
#include "server/hardware/profiles.h"
#include "server/layout/mesh.h"
#include "server/rpc/build_info.h"
#include "server/rpc/device_convert.h"
#include "server/rpc/enums.h"
#include "server/rpc/handlers.h"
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
  limits.set_max_request_bytes(kMaxRequestBytes);
  limits.set_max_reply_bytes(kMaxReplyBytes);
  limits.set_max_problems(kMaxProblems);
  limits.set_max_candidates(kMaxCandidates);
  limits.set_max_cu_count(kMaxCuCount);
  limits.set_max_mesh_devices(kMaxMeshDevices);
  limits.set_max_work_units(kMaxWorkUnits);
  limits.set_max_table_m(kMaxTableM);

  TILEPLAN_ASSIGN_OR_RETURN(const Discovery* discovery,
                            call.devices.discovery());
  v1::Probe& probe = *response.mutable_probe();
  probe.set_outcome(EnumToProto(kOutcomes, discovery->outcome));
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
