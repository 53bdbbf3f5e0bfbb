#include "server/local/aiter_configs.h"

#include <filesystem>
#include <set>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/export/aiter_table.h"

namespace tileplan::local {

absl::StatusOr<std::vector<AiterConfig>> ReadAiterConfigs(
    const std::string& folder) {
  namespace fs = std::filesystem;
  constexpr int64_t kMaxFileBytes = 16 << 20;
  std::vector<AiterConfig> files;
  for (const std::string below : {"", "model_configs/"}) {
    std::error_code error;
    const std::set<fs::path> entries(
        fs::directory_iterator(fs::path(folder) / below, error), {});
    // Unread files would lose their rows.
    if (error &&
        (below.empty() || error != std::errc::no_such_file_or_directory))
      return InFile("aiter's folder", fs::path(folder).append(below).string(),
                    absl::FailedPreconditionError(error.message()));
    for (const fs::path& entry : entries) {
      const std::string name = below + entry.filename().string();
      if (!exports::IsFileOf(exports::kPlainTable, name) &&
          !exports::IsFileOf(exports::kPreshuffledTable, name))
        continue;
      absl::StatusOr<std::string> content = ReadFile(entry, kMaxFileBytes);
      if (!content.ok())
        return InFile("cannot read", entry.string(), content.status());
      files.push_back({name, *std::move(content)});
    }
  }
  if (!files.empty()) return files;
  return InFile("aiter's folder", folder,
                absl::FailedPreconditionError(absl::StrCat(
                    "it has no ", exports::kPlainTable,
                    ".csv; give the folder configs of the package aiter")));
}

}  // namespace tileplan::local
