// Kernel choices for when there is no server. They use no model: the caller's
// candidates are ordered by nearness to a tile that runs fairly well anywhere.

#ifndef TILEPLAN_CLIENT_CPP_FALLBACK_H_
#define TILEPLAN_CLIENT_CPP_FALLBACK_H_

#include "tileplan/v1/kernel.pb.h"

namespace tileplan::internal {

// Both require at least one candidate.
v1::SelectKernelsResponse Fallback(const v1::SelectKernelsRequest& request);
v1::PlanKernelTableResponse Fallback(const v1::PlanKernelTableRequest& request);

}  // namespace tileplan::internal

#endif  // TILEPLAN_CLIENT_CPP_FALLBACK_H_
