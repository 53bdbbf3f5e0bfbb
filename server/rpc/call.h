#ifndef TILEPLAN_SERVER_RPC_CALL_H_
#define TILEPLAN_SERVER_RPC_CALL_H_

#include "absl/strings/string_view.h"
#include "server/base/work_budget.h"
#include "server/gemm/selector.h"
#include "server/hardware/catalog.h"
#include "server/rpc/limits.h"

namespace tileplan {

// What a handler may use.
struct Call {
  const DeviceCatalog& devices;
  CostModel& model;
  const Limits& limits;
  absl::string_view fingerprint;
  WorkBudget& budget;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CALL_H_
