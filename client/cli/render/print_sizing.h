// A sizing, for people. The first screen holds the answer.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_PRINT_SIZING_H_
#define TILEPLAN_CLIENT_CLI_RENDER_PRINT_SIZING_H_

#include "client/cli/render/print_model.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan::cli {

void PrintSizing(const report::Subject& subject, const LayoutsView& view,
                 const v1::SizeDeploymentRequest& request,
                 const v1::SizeDeploymentResponse& sizing);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_PRINT_SIZING_H_
