// Fits the constants of serving time: first to single kernels, and then to
// whole runs.

#ifndef TILEPLAN_SERVER_LLM_TIMING_FIT_FIT_H_
#define TILEPLAN_SERVER_LLM_TIMING_FIT_FIT_H_

#include <span>
#include <vector>

#include "server/llm/timing/fit/kernel_tables.h"
#include "server/llm/timing/fit/runs.h"

namespace tileplan::llm::fit {

// An architecture with no rows of some kind gets the mean of the others.
ServingConstantSets FitKernels(const KernelTables& tables);

// Fits the rest, and scales some of `kernels`.
ServingConstantSets FitRuns(const ServingConstantSets& kernels,
                            std::span<const Run* const> runs);

}  // namespace tileplan::llm::fit

#endif  // TILEPLAN_SERVER_LLM_TIMING_FIT_FIT_H_
