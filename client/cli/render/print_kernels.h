// Kernel choices, for people.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_PRINT_KERNELS_H_
#define TILEPLAN_CLIENT_CLI_RENDER_PRINT_KERNELS_H_

#include "tileplan/v1/kernel.pb.h"

namespace tileplan::cli {

// Problems that failed are left out.
void PrintRankings(const v1::SelectKernelsRequest& request,
                   const v1::SelectKernelsResponse& response);

void PrintKernelTable(const v1::PlanKernelTableRequest& request,
                      const v1::PlanKernelTableResponse& response);

void PrintShardedGemm(const v1::PlanShardedGemmRequest& request,
                      const v1::PlanShardedGemmResponse& response);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_PRINT_KERNELS_H_
