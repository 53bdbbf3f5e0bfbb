// Kernel choices for when there is no server. They use no model: the caller's
// candidates are ordered by nearness to a tile that runs fairly well anywhere.

#ifndef TILEPLAN_CLIENT_CPP_FALLBACK_H_
#define TILEPLAN_CLIENT_CPP_FALLBACK_H_

#include "absl/status/statusor.h"
#include "tileplan/v1/kernel.pb.h"

namespace tileplan::internal {

// Both require at least one candidate, and offer none that the server would
// refuse. `last_seen` is what the server last made of the request's device, or
// is empty.
absl::StatusOr<v1::SelectKernelsResponse> Fallback(
    const v1::SelectKernelsRequest& request, const v1::Device& last_seen);
absl::StatusOr<v1::PlanKernelTableResponse> Fallback(
    const v1::PlanKernelTableRequest& request, const v1::Device& last_seen);

}  // namespace tileplan::internal

#endif  // TILEPLAN_CLIENT_CPP_FALLBACK_H_
