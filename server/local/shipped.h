// The measured files in an installed engine, which predicted ones must not
// hide.

#ifndef TILEPLAN_SERVER_LOCAL_SHIPPED_H_
#define TILEPLAN_SERVER_LOCAL_SHIPPED_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan::local {

class ShippedFiles {
 public:
  // Fails if `folder` has no file of configs for the engine of that package.
  static absl::StatusOr<ShippedFiles> In(const std::string& folder,
                                         absl::string_view package);

  // The content of the one that the engine would read for want of `path`, which
  // is an export's. Nothing if there is none, or if tileplan predicted it.
  absl::StatusOr<std::optional<std::string>> MeasuredAs(
      const std::string& path) const;

 private:
  std::vector<std::filesystem::path> paths_;
};

// A shell command that copies the files in an export's `dense_folder` to the
// folder that `folder_command` prints. It replaces only tileplan's own.
std::string DenseCopyCommand(absl::string_view quoted_dense_folder,
                             absl::string_view folder_command);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_SHIPPED_H_
