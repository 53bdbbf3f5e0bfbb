#ifndef TILEPLAN_SERVER_RPC_CONVERT_ERRORS_H_
#define TILEPLAN_SERVER_RPC_CONVERT_ERRORS_H_

#include "absl/status/status.h"
#include "tileplan/v1/error.pb.h"

namespace tileplan {

void ToProto(const absl::Status& status, v1::Error& out);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_CONVERT_ERRORS_H_
