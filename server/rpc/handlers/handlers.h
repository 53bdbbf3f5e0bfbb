// One function for each RPC: parse, call the planners, convert. They know
// nothing of gRPC. The fingerprint and unknown fields are dealt with already,
// and a handler that runs out of budget may be run again with a larger one.

#ifndef TILEPLAN_SERVER_RPC_HANDLERS_HANDLERS_H_
#define TILEPLAN_SERVER_RPC_HANDLERS_HANDLERS_H_

#include "absl/status/status.h"
#include "server/rpc/call.h"

// clang-format off
#define TILEPLAN_FOR_EACH_RPC(X) \
  X(GetServerInfo)               \
  X(ListDevices)                 \
  X(SelectKernels)               \
  X(PlanSchedules)               \
  X(PlanKernelTable)             \
  X(PlanShardedGemm)             \
  X(PlanShards)                  \
  X(PlanCompose)                 \
  X(PlanPadding)                 \
  X(PlanVocab)                   \
  X(PlanCoreRange)               \
  X(PlanTenstorrentMatmul)       \
  X(PlanModel)                   \
  X(SearchLayouts)               \
  X(ExportConfigs)               \
  X(PredictServing)              \
  X(SizeDeployment)
// clang-format on

namespace tileplan {

// Declares the messages too, so that each handler's file includes only the
// generated header that it needs.
#define TILEPLAN_HANDLER(Method)                                      \
  namespace v1 {                                                      \
  class Method##Request;                                              \
  class Method##Response;                                             \
  }                                                                   \
  absl::Status Handle(Call& call, const v1::Method##Request& request, \
                      v1::Method##Response& response);

TILEPLAN_FOR_EACH_RPC(TILEPLAN_HANDLER)
#undef TILEPLAN_HANDLER

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_HANDLERS_HANDLERS_H_
