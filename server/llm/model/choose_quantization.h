// Which of a model's files says how it is stored, unless the request does.

#ifndef TILEPLAN_SERVER_LLM_MODEL_CHOOSE_QUANTIZATION_H_
#define TILEPLAN_SERVER_LLM_MODEL_CHOOSE_QUANTIZATION_H_

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/model/levels.h"
#include "server/llm/model/model.h"
#include "server/llm/model/read_model.h"
#include "server/llm/quant/quantization.h"

namespace tileplan::llm {

absl::StatusOr<Quantization> ChooseQuantization(const ModelSource& source,
                                                const Levels& levels,
                                                const Model& model,
                                                WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_CHOOSE_QUANTIZATION_H_
