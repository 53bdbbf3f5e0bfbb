// Puts an export in a folder, where it hides no measured file and costs no
// other model its own. The Python client's _export_writer.py follows the same
// rules.

#ifndef TILEPLAN_SERVER_LOCAL_WRITE_EXPORT_H_
#define TILEPLAN_SERVER_LOCAL_WRITE_EXPORT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/export/files.h"
#include "server/llm/engine/rules.h"
#include "server/local/shipped.h"

namespace tileplan::local {

struct ExportSettings {
  std::string folder;
  std::optional<ShippedFiles>
      shipped;  // Unset if the engine is not to be seen.
  bool ignore_shipped = false;
  bool force = false;
};

struct WrittenExport {
  std::vector<exports::File> files;
  std::string
      folder_variable;  // Empty if setting it would do no good, or harm.
  std::vector<std::string> warnings;
};

// Of `made`, it reads the files, `folder_variable`, the two lists of paths,
// `weights_fit`, and whether there are tuners.
absl::StatusOr<WrittenExport> WriteExport(const llm::EngineRules& engine,
                                          exports::Export made,
                                          const ExportSettings& settings);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_WRITE_EXPORT_H_
