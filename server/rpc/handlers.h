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

// What a handler may use.
struct Call {
  const DeviceCatalog& devices;
  CostModel& model;
  WorkBudget budget;
};

// Declares the messages too, so that each handler's file includes only the
// generated header that it needs.
#define TILEPLAN_HANDLER(Method)                                      \
  namespace v1 {                                                      \
  class Method##Request;                                              \
  class Method##Response;                                             \
  }                                                                   \
  absl::Status Handle(Call& call, const v1::Method##Request& request, \
                      v1::Method##Response& response)

TILEPLAN_HANDLER(GetServerInfo);
TILEPLAN_HANDLER(ListDevices);

TILEPLAN_HANDLER(SelectKernels);
TILEPLAN_HANDLER(PlanSchedules);
TILEPLAN_HANDLER(PlanKernelTable);
TILEPLAN_HANDLER(PlanShardedGemm);

TILEPLAN_HANDLER(PlanShards);
TILEPLAN_HANDLER(PlanCompose);
TILEPLAN_HANDLER(PlanPadding);
TILEPLAN_HANDLER(PlanVocab);
TILEPLAN_HANDLER(PlanCoreRange);
TILEPLAN_HANDLER(PlanTenstorrentMatmul);

#undef TILEPLAN_HANDLER

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_HANDLERS_H_
