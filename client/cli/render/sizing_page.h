// A sizing as one page, with the chart of speed against throughput.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_SIZING_PAGE_H_
#define TILEPLAN_CLIENT_CLI_RENDER_SIZING_PAGE_H_

#include <string>

#include "client/cli/render/model_text.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan::cli {

std::string SizingPage(const Subject& subject,
                       const v1::SizeDeploymentRequest& request,
                       const v1::SizeDeploymentResponse& sizing);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_SIZING_PAGE_H_
