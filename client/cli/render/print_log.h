// The picks for a log's GEMMs, with each one's share of the predicted time.

#ifndef TILEPLAN_CLIENT_CLI_RENDER_PRINT_LOG_H_
#define TILEPLAN_CLIENT_CLI_RENDER_PRINT_LOG_H_

#include <cstdint>
#include <string>
#include <vector>

#include "server/shapes/shape_log.h"
#include "tileplan/v1/device.pb.h"

namespace tileplan::cli {

// Messages are kept serialised, which takes a tenth of the memory.
struct LoggedPick {
  std::string problem;
  int64_t call_count = 0;
  std::string ranking;
  double total_us = 0;  // Predicted, for all its calls.
};

struct LogReport {
  v1::Device device;
  std::vector<LoggedPick> picks;  // The costliest first.
  std::vector<shapes::SkippedLines> skipped;
};

void PrintLog(const LogReport& report);
void PrintLogAsJson(const LogReport& report);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_RENDER_PRINT_LOG_H_
