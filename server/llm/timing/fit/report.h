// How near predictions came to measured runs.

#ifndef TILEPLAN_SERVER_LLM_TIMING_FIT_REPORT_H_
#define TILEPLAN_SERVER_LLM_TIMING_FIT_REPORT_H_

#include <string>
#include <vector>

#include "server/llm/timing/fit/kernel_tables.h"
#include "server/llm/timing/fit/runs.h"

namespace tileplan::llm::fit {

struct Judged {
  const Run* run = nullptr;
  ServingPoint predicted;
};

// Of the time per token, as a share. 0 if the vendor has no such run.
double MedianTokenError(const std::vector<Judged>& runs,
                        const std::string& vendor);

void PrintKernelErrors(const KernelTables& tables,
                       const ServingConstantSets& sets);

// By vendor, device and family; after some of the user's own runs; and of the
// choice of layout.
void PrintRunErrors(const std::string& title, const std::vector<Judged>& runs);

// One line for each run.
std::string ToCsv(const std::vector<Judged>& runs);

}  // namespace tileplan::llm::fit

#endif  // TILEPLAN_SERVER_LLM_TIMING_FIT_REPORT_H_
