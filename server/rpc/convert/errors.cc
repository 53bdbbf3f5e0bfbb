#include "server/rpc/convert/errors.h"

#include "server/base/error.h"
#include "server/rpc/limits.h"

namespace tileplan {

void ToProto(const absl::Status& status, v1::Error& out) {
  // abseil's codes are gRPC's.
  out.set_code(status.raw_code());
  out.set_message(
      std::string(status.message().substr(0, kMaxErrorMessageBytes)));
  out.set_reason(ReasonOf(status));
  out.set_field(FieldOf(status));
}

}  // namespace tileplan
