// The charts of a model's page.

#ifndef TILEPLAN_SERVER_REPORT_MODEL_CHARTS_H_
#define TILEPLAN_SERVER_REPORT_MODEL_CHARTS_H_

#include "server/report/html.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::report {

// A bar for each group of ranks, against the device's whole memory.
Html MemoryChart(const v1::PlanModelResponse& plan);

// A plot of predicted time against tokens for each GEMM, all on the same axes.
Html TimeCharts(const v1::PlanModelResponse& plan);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_MODEL_CHARTS_H_
