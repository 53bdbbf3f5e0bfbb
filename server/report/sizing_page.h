// A sizing as one page, with the chart of speed against throughput.

#ifndef TILEPLAN_SERVER_REPORT_SIZING_PAGE_H_
#define TILEPLAN_SERVER_REPORT_SIZING_PAGE_H_

#include <string>

#include "server/report/html.h"
#include "server/report/model_text.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan::report {

// How to start and check a choice, and where its time goes.
Html ChoiceDetails(const Subject& subject, const v1::SizedDeployment& choice);

// Empty if no device can hold the model.
Html FrontierSection(const v1::SizeDeploymentRequest& request,
                     const v1::SizeDeploymentResponse& sizing);

std::string SizingPage(const Subject& subject,
                       const v1::SizeDeploymentRequest& request,
                       const v1::SizeDeploymentResponse& sizing);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_SIZING_PAGE_H_
