// The chart of one user's speed against throughput for each GPU.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_FRONTIER_CHART_H_
#define TILEPLAN_CLIENT_CLI_RENDER_FRONTIER_CHART_H_

#include "client/cli/render/html.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan::cli {

// A line for each device of the frontier, which is not empty.
Html FrontierChart(const v1::SizeDeploymentRequest& request,
                   const v1::SizeDeploymentResponse& sizing);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_FRONTIER_CHART_H_
