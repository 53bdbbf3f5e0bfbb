// How an engine multiplies by a weight, on the GPUs of a deployment.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_EXECUTION_H_
#define TILEPLAN_SERVER_LLM_ENGINE_EXECUTION_H_

#include "server/llm/engine/ranks.h"
#include "server/llm/model/model.h"
#include "server/llm/quant/format.h"

namespace tileplan::llm {

// What the matrix is stored as, once it is loaded. A weight that is widened
// beside its scales keeps its format.
Format LoadedFormat(const Ranks& ranks, const Matrix& matrix);

Execution ExecutionOf(const Ranks& ranks, const Matrix& matrix);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_EXECUTION_H_
