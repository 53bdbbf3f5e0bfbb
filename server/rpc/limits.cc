#include "server/rpc/limits.h"

#include "absl/strings/str_format.h"
#include "server/base/error.h"

namespace tileplan {

absl::Status CheckCount(absl::string_view field, int64_t count, int64_t most) {
  if (count <= most) return absl::OkStatus();
  return FieldError(
      Reason::kLimitExceeded, field,
      absl::StrFormat("has %d entries; send at most %d in one call", count,
                      most));
}

absl::Status CheckLimit(absl::string_view field, int64_t value, int64_t most) {
  if (value <= most) return absl::OkStatus();
  return FieldError(
      Reason::kLimitExceeded, field,
      absl::StrFormat("is %d; this server takes at most %d", value, most));
}

absl::Status CheckReplySize(const Limits& limits, int64_t plan_bytes,
                            absl::string_view way_out) {
  constexpr int64_t kEnvelopeBytes = 1024;  // The device and the fingerprint.
  const int64_t bytes = plan_bytes + kEnvelopeBytes;
  if (bytes <= limits.max_reply_bytes) return absl::OkStatus();
  return CallError(
      Reason::kLimitExceeded,
      absl::StrFormat("the reply could take %d bytes, and the limit is %d; %s",
                      bytes, limits.max_reply_bytes, way_out));
}

}  // namespace tileplan
