// The files that the engines' serving benchmarks write.

#ifndef TILEPLAN_SERVER_LOCAL_RESULT_FILES_H_
#define TILEPLAN_SERVER_LOCAL_RESULT_FILES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tileplan::local {

// Each JSON object of the file, with its lists emptied: they hold every
// request's details, and can run to gigabytes. The server makes sense of the
// rest. An error names the file.
absl::StatusOr<std::vector<std::string>> ReadResultFile(
    const std::string& path);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_RESULT_FILES_H_
