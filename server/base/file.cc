#include "server/base/file.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace tileplan {

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     int64_t max_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  char block[1 << 16];
  while (file && std::ssize(text) <= max_bytes) {
    text.append(block, file.read(block, sizeof(block)).gcount());
  }
  if (std::ssize(text) > max_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("larger than the limit of ", max_bytes, " bytes"));
  }
  if (!file.eof()) return absl::InvalidArgumentError(std::strerror(errno));
  return text;
}

FileStamp StampOf(const std::string& path) {
  struct stat file = {};
  stat(path.c_str(), &file);
  return {file.st_ino, file.st_size,
          file.st_ctim.tv_sec * 1'000'000'000 + file.st_ctim.tv_nsec};
}

absl::Status InFile(absl::string_view what, absl::string_view path,
                    const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(what, " ", absl::Utf8SafeCHexEscape(path),
                                      ": ", status.message())};
}

}  // namespace tileplan
