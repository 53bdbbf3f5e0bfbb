#include "server/local/shipped.h"

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/base/error.h"
#include "server/base/file.h"
#include "server/export/config_file.h"

namespace tileplan::local {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxShippedBytes = 1 << 20;
// DenseCopyCommand leaves a twin of each file under this suffix. So a file that
// the engine or the user has since replaced is no longer taken for ours.
constexpr char kTwinSuffix[] = ".tileplan";

// By the nearest folder that tells. Empty if none does.
absl::string_view PackageOf(const fs::path& file) {
  absl::string_view package;
  for (const fs::path& part : file.parent_path()) {
    if (part == "vllm" || part == "model_executor") package = "vllm";
    if (part == "sglang" || part == "srt") package = "sglang";
  }
  return package;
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

bool IsOurs(const fs::path& path, const std::string& content) {
  const absl::StatusOr<std::string> twin =
      ReadFile(path.string() + kTwinSuffix, kMaxShippedBytes);
  return twin.ok() ? *twin == content : exports::IsLaidOutAsOurs(content);
}

}  // namespace

absl::StatusOr<ShippedFiles> ShippedFiles::In(const std::string& folder,
                                              absl::string_view package) {
  ShippedFiles shipped;
  absl::string_view other;
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  for (fs::recursive_directory_iterator
           entry(root, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!absl::StrContains(name, ",device_name=") || !name.ends_with(".json"))
      continue;
    if (const absl::string_view owner = PackageOf(entry->path());
        owner.empty() || owner == package) {
      shipped.paths_.push_back(entry->path());
    } else {
      other = owner;
    }
  }
  std::ranges::sort(shipped.paths_);
  if (!error && !shipped.paths_.empty()) return shipped;
  return InFile(
      "the engine's folder", folder,
      absl::FailedPreconditionError(
          error ? error.message()
                : absl::StrCat(other.empty()
                                   ? "it holds no file of configs"
                                   : absl::StrCat("it is ", other, "'s"),
                               "; give the folder of the package ", package)));
}

absl::StatusOr<std::optional<std::string>> ShippedFiles::MeasuredAs(
    const std::string& path) const {
  const fs::path ours = path;
  const fs::path* best = nullptr;
  std::optional<std::string> measured;
  for (const fs::path& theirs : paths_) {
    if (theirs.filename() != ours.filename() ||
        (best != nullptr &&
         Preference(theirs, ours) <= Preference(*best, ours)))
      continue;
    absl::StatusOr<std::string> content = ReadFile(theirs, kMaxShippedBytes);
    if (!content.ok())
      return InFile("cannot read", theirs.string(), content.status());
    if (IsOurs(theirs, *content)) continue;
    best = &theirs;
    measured = *std::move(content);
  }
  return measured;
}

// The three tests are those of IsOurs.
std::string DenseCopyCommand(absl::string_view quoted_dense_folder,
                             absl::string_view folder_command) {
  return absl::StrCat(
      "d=$(", folder_command, ") && for f in ", quoted_dense_folder,
      R"(/*.json; do t="$d/${f##*/}"; m="$t)", kTwinSuffix,
      R"("; if [ ! -e "$t" ] || cmp -s "$t" "$m" || { [ ! -e "$m" ] && grep -q '^)",
      exports::kOurFirstEntry,
      R"(' "$t"; }; then cp "$f" "$t" && cp "$f" "$m"; fi; done)");
}

}  // namespace tileplan::local
