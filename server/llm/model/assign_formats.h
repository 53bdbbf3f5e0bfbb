#ifndef TILEPLAN_SERVER_LLM_MODEL_ASSIGN_FORMATS_H_
#define TILEPLAN_SERVER_LLM_MODEL_ASSIGN_FORMATS_H_

#include "absl/status/status.h"
#include "server/base/work_budget.h"
#include "server/llm/model/model.h"
#include "server/llm/quant/quantization.h"

namespace tileplan::llm {

// Gives each matrix its format. One whose layers differ in that becomes
// several.
absl::Status AssignFormats(const Quantization& quantization, Model& model,
                           WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_ASSIGN_FORMATS_H_
