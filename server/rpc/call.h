#ifndef TILEPLAN_SERVER_RPC_CALL_H_
#define TILEPLAN_SERVER_RPC_CALL_H_

#include <string>
#include <vector>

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
  // Pieces of the reply that the handler has encoded itself. They go before its
  // response, and Protobuf reads all as one message.
  std::vector<std::string> reply_pieces;
  // Of the request, that the reply gives back. Its limit does not count them.
  int64_t echoed_bytes = 0;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CALL_H_
