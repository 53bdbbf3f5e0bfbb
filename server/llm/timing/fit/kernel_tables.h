// Measured times of single kernels.

#ifndef TILEPLAN_SERVER_LLM_TIMING_FIT_KERNEL_TABLES_H_
#define TILEPLAN_SERVER_LLM_TIMING_FIT_KERNEL_TABLES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/llm/quant/format.h"
#include "server/llm/timing/kernel_times.h"

namespace tileplan::llm::fit {

struct KernelTime {
  size_t set = 0;  // Of constants.
  GpuSpeeds gpu;
  double time_us = 0;
  std::function<double(const GpuSpeeds&)> predict;
};

enum KernelKind : uint8_t { kGemm, kExperts, kAttention, kAllReduce };

using KernelTables = std::array<std::vector<KernelTime>, 4>;

// Adds those of library_gemms.csv, experts.csv, attention.csv and
// collectives.csv.
absl::Status ReadKernelTables(const std::string& folder, KernelTables& tables);

// From a table's name for it, such as "fp8_block" or "mxfp4_a8".
absl::StatusOr<Format> FormatNamed(absl::string_view name);

}  // namespace tileplan::llm::fit

#endif  // TILEPLAN_SERVER_LLM_TIMING_FIT_KERNEL_TABLES_H_
