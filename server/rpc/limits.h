// What one request may ask for. The API's Limits message documents each.

#ifndef TILEPLAN_SERVER_RPC_LIMITS_H_
#define TILEPLAN_SERVER_RPC_LIMITS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tileplan {

inline constexpr int kMaxRequestBytes = 1 << 20;
inline constexpr int kMaxReplyBytes = 4 << 20;  // gRPC clients' default.
inline constexpr int64_t kMaxProblems = 4096;
inline constexpr int64_t kMaxCandidates = 16384;  // Inductor sends 4,080.
// Twice a full batch over Inductor's candidates.
inline constexpr int64_t kMaxWorkUnits = 1 << 25;

// gRPC drops long status text, and a full batch of errors must fit in a reply.
inline constexpr int64_t kMaxErrorMessageBytes = 768;
inline constexpr int64_t kMaxItemErrorBytes = kMaxErrorMessageBytes + 128;
static_assert(kMaxProblems * kMaxItemErrorBytes < kMaxReplyBytes);

absl::Status CheckCount(absl::string_view field, int64_t count, int64_t most);

// `plan_bytes` is the most that the plan in a reply can take. `way_out`
// completes the error: "send fewer problems".
absl::Status CheckReplySize(int64_t plan_bytes, absl::string_view way_out);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_LIMITS_H_
