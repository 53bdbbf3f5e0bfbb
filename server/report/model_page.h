#ifndef TILEPLAN_SERVER_REPORT_MODEL_PAGE_H_
#define TILEPLAN_SERVER_REPORT_MODEL_PAGE_H_

#include <string>

#include "absl/strings/string_view.h"
#include "server/report/model_text.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::report {

// One HTML page that runs no script and loads nothing. It sets `plan`, which
// may be null, beside the other layouts on as many GPUs.
std::string ModelPage(const Subject& subject, const v1::PlanModelResponse* plan,
                      const v1::SearchLayoutsResponse& search);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_MODEL_PAGE_H_
