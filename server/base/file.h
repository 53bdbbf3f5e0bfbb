// Whole files. An error gives the cause, and leaves the path to the caller.

#ifndef TILEPLAN_SERVER_BASE_FILE_H_
#define TILEPLAN_SERVER_BASE_FILE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan {

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     int64_t max_bytes);

// Differs once a file has been written to, replaced or removed.
struct FileStamp {
  bool operator==(const FileStamp&) const = default;

  uint64_t inode = 0;
  int64_t size_bytes = 0;
  int64_t changed_ns = 0;
};

// A missing file's is all zeros.
FileStamp StampOf(const std::string& path);

// The same error, as "`what` `path`: cause".
absl::Status InFile(absl::string_view what, absl::string_view path,
                    const absl::Status& status);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_FILE_H_
