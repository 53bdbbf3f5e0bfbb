// The one place where tileplan puts a file on disk.

#ifndef TILEPLAN_SERVER_LOCAL_DRAFTS_H_
#define TILEPLAN_SERVER_LOCAL_DRAFTS_H_

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan::local {

// Holds a folder's lock, and files that are written but not yet in place. A
// reader sees the old file or the new one, and never a part of either.
class Drafts {
 public:
  // Waits for any other writer, and clears away what a killed one left.
  static absl::StatusOr<std::unique_ptr<Drafts>> Lock(
      const std::filesystem::path& folder);

  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;
  ~Drafts();

  // `path` is in or below the folder. A file there passes on its mode, and as
  // far as the system allows its owner and group.
  absl::Status Add(const std::filesystem::path& path,
                   absl::string_view content);

  // Puts them in place, in the order in which they were added.
  absl::Status Commit();

 private:
  explicit Drafts(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path folder_;
  int folder_fd_ = -1;
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> moves_;
};

// False with errno set, unless all of it was written.
bool WriteAll(int fd, absl::string_view content);

absl::Status CannotWrite(const std::filesystem::path& path,
                         absl::string_view cause);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_DRAFTS_H_
