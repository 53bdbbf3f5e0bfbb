// Plans of whole models, for people. The first screen holds the answer.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_PRINT_MODEL_H_
#define TILEPLAN_CLIENT_CLI_RENDER_PRINT_MODEL_H_

#include "server/report/model_text.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::cli {

// What a plan shows beyond its first screen.
struct PlanView {
  bool serving = false;
  bool weights = false;
  bool kernels = false;
  bool memory = false;
  bool assumptions = false;
};

struct LayoutsView {
  bool all = false;
  bool assumptions = false;
};

void PrintPlan(const report::Subject& subject, const PlanView& view,
               const v1::PlanModelRequest& request,
               const v1::PlanModelResponse& plan);

void PrintLayouts(const report::Subject& subject, const LayoutsView& view,
                  const v1::SearchLayoutsRequest& request,
                  const v1::SearchLayoutsResponse& search);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_PRINT_MODEL_H_
