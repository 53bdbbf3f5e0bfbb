// Plans of whole models, for people. The first screen holds the answer.

#ifndef TILEPLAN_CLIENT_CLI_PRINT_MODEL_H_
#define TILEPLAN_CLIENT_CLI_PRINT_MODEL_H_

#include "client/cli/model_commands.h"
#include "client/cli/model_text.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::cli {

void PrintPlan(const Subject& subject, const PlanFlags& flags,
               const v1::PlanModelRequest& request,
               const v1::PlanModelResponse& plan);

void PrintLayouts(const Subject& subject, const LayoutsFlags& flags,
                  const v1::SearchLayoutsResponse& search);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_PRINT_MODEL_H_
