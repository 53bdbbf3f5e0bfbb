// One file that the user named on the command line.

#ifndef TILEPLAN_SERVER_LOCAL_OUTPUT_H_
#define TILEPLAN_SERVER_LOCAL_OUTPUT_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tileplan::local {

// A link is followed, and a pipe or a device is written to. A file is replaced
// only if it is empty, the guard allows it, or `force` is set.
struct Output {
  // Call it before the work, so that a refusal comes at once.
  absl::Status Check() const;

  // Checks again under the folder's lock, as another writer may have come.
  absl::Status Write(absl::string_view content) const;

  std::string path;
  // Takes a plain file's path. Returns what would be lost, or nothing.
  std::function<std::string(const std::string&)> guard;
  bool force = false;
};

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_OUTPUT_H_
