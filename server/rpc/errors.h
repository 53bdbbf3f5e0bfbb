#ifndef TILEPLAN_SERVER_RPC_ERRORS_H_
#define TILEPLAN_SERVER_RPC_ERRORS_H_

#include "absl/status/status.h"
#include "tileplan/v1/error.pb.h"

namespace tileplan {

// The trailer in which a failed call carries its v1::Error.
inline constexpr char kErrorTrailer[] = "tileplan-error-bin";

void ToProto(const absl::Status& status, v1::Error& out);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_ERRORS_H_
