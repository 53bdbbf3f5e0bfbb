// One function for each RPC: parse, call the planners, convert. They know
// nothing of gRPC. The fingerprint and unknown fields are dealt with already,
// and a handler that runs out of budget may be run again with a larger one.

#ifndef TILEPLAN_SERVER_RPC_HANDLERS_H_
#define TILEPLAN_SERVER_RPC_HANDLERS_H_

#include "absl/status/status.h"
#include "server/base/work_budget.h"
#include "server/gemm/selector.h"
#include "server/hardware/catalog.h"

namespace tileplan {

// Each handler's file includes only the generated header that it needs.
namespace v1 {
class GetServerInfoRequest;
class GetServerInfoResponse;
class ListDevicesRequest;
class ListDevicesResponse;
class PlanPaddingRequest;
class PlanPaddingResponse;
class PlanSchedulesRequest;
class PlanSchedulesResponse;
class PlanShardedGemmRequest;
class PlanShardedGemmResponse;
class PlanShardsRequest;
class PlanShardsResponse;
class SelectKernelsRequest;
class SelectKernelsResponse;
}  // namespace v1

// What a handler may use.
struct Call {
  DeviceCatalog& devices;
  CostModel& origami;
  WorkBudget budget;
};

absl::Status Handle(Call& call, const v1::GetServerInfoRequest& request,
                    v1::GetServerInfoResponse& response);
absl::Status Handle(Call& call, const v1::ListDevicesRequest& request,
                    v1::ListDevicesResponse& response);

absl::Status Handle(Call& call, const v1::SelectKernelsRequest& request,
                    v1::SelectKernelsResponse& response);
absl::Status Handle(Call& call, const v1::PlanSchedulesRequest& request,
                    v1::PlanSchedulesResponse& response);
absl::Status Handle(Call& call, const v1::PlanShardedGemmRequest& request,
                    v1::PlanShardedGemmResponse& response);

absl::Status Handle(Call& call, const v1::PlanShardsRequest& request,
                    v1::PlanShardsResponse& response);
absl::Status Handle(Call& call, const v1::PlanPaddingRequest& request,
                    v1::PlanPaddingResponse& response);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_HANDLERS_H_
