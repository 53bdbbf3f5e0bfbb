// The chart of one user's speed against throughput for each GPU.

#ifndef TILEPLAN_SERVER_REPORT_FRONTIER_CHART_H_
#define TILEPLAN_SERVER_REPORT_FRONTIER_CHART_H_

#include "server/report/html.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan::report {

// A line for each device of the frontier, which is not empty.
Html FrontierChart(const v1::SizeDeploymentRequest& request,
                   const v1::SizeDeploymentResponse& sizing);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_FRONTIER_CHART_H_
