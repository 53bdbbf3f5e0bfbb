#include "server/local/shipped.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/export/record.h"

namespace tileplan::local {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxShippedBytes = 1 << 20;

absl::StatusOr<std::vector<fs::path>> ConfigFilesIn(
    const std::string& package) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(package, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    if (absl::StrContains(entry->path().filename().string(), ",device_name="))
      paths.push_back(entry->path());
  }
  if (error)
    return InFile("cannot read", package, absl::NotFoundError(error.message()));
  std::ranges::sort(paths);
  return paths;
}

// As SGLang chooses: the folder of its own Triton, and then the newest.
std::tuple<bool, std::vector<int>> Preference(const fs::path& shipped,
                                              const fs::path& ours) {
  const std::string folder = shipped.parent_path().filename();
  std::vector<int> version;
  for (const absl::string_view part : absl::StrSplit(folder, '_')) {
    if (int number = 0; absl::SimpleAtoi(part, &number))
      version.push_back(number);
  }
  return {folder == ours.parent_path().filename(), version};
}

const fs::path* ShippedAs(const std::vector<fs::path>& shipped,
                          const fs::path& ours) {
  const fs::path* best = nullptr;
  for (const fs::path& path : shipped) {
    if (path.filename() != ours.filename()) continue;
    if (best == nullptr || Preference(path, ours) > Preference(*best, ours))
      best = &path;
  }
  return best;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> KeepShipped(
    const std::string& package, std::vector<exports::File>& files) {
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<fs::path> shipped,
                            ConfigFilesIn(package));
  // The second GEMM of experts may have a file of its own.
  for (size_t i = files.size(); i-- > 0;) {
    const std::string down =
        absl::StrCat(absl::StripSuffix(files[i].path, ".json"), "_down.json");
    if (files[i].kind == exports::FileKind::kExperts &&
        ShippedAs(shipped, down) != nullptr)
      files.push_back({down});
  }
  std::vector<std::string> kept;
  for (exports::File& file : files) {
    const fs::path* theirs = ShippedAs(shipped, file.path);
    if (theirs == nullptr) continue;
    absl::StatusOr<std::string> content = ReadFile(*theirs, kMaxShippedBytes);
    if (!content.ok())
      return InFile("cannot read", theirs->string(), content.status());
    if (*content == file.content)
      continue;  // It was copied there from an export.
    file.content = *std::move(content);
    kept.push_back(file.path);
  }
  for (exports::File& file : files) {
    if (file.kind == exports::FileKind::kRecord && !kept.empty())
      exports::RecordAsShipped(kept, file);
  }
  return kept;
}

}  // namespace tileplan::local
