// The files that carry a deployment's picks into an unmodified engine.

#ifndef TILEPLAN_SERVER_EXPORT_EXPORT_H_
#define TILEPLAN_SERVER_EXPORT_EXPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/export/aiter_table.h"
#include "server/export/files.h"
#include "server/gemm/selector.h"
#include "server/llm/engine/deployment.h"

namespace tileplan::exports {

// Errors name these fields.
struct ExportOptions {
  std::vector<std::string> device_names;  // Empty means every known spelling.
  std::string triton_version;             // Empty means the default.
  int64_t max_configs = 8;  // In one file. Each costs the engine a compilation.
  std::vector<InstalledFile> aiter_tables;
};

// `deployment` has passed CheckDeployment. An illegal layout is an error. The
// files serve every rank, and the record is not yet among them.
absl::StatusOr<Export> ExportConfigs(const llm::Model& model,
                                     const llm::Deployment& deployment,
                                     const ExportOptions& options,
                                     CostModel& cost_model, WorkBudget& budget);

// The most that all of that can take, with the record.
int64_t MaxExportBytes(const llm::Model& model, const ExportOptions& options);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_EXPORT_H_
