// How ways of choosing a config did against measurements.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_PRINT_MARKS_H_
#define TILEPLAN_CLIENT_CLI_RENDER_PRINT_MARKS_H_

#include <vector>

#include "server/gemm/calibrated/fit/evaluate.h"
#include "server/gemm/calibrated/fit/picks.h"

namespace tileplan::cli {

void PrintReports(const std::vector<calibrated::Report>& reports);
void PrintPickReports(const std::vector<calibrated::PickReport>& reports);
void PrintReportsAsJson(
    const std::vector<calibrated::Report>& reports,
    const std::vector<calibrated::PickReport>& pick_reports = {});

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_PRINT_MARKS_H_
