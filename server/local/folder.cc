#include "server/local/folder.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/base/digest.h"
#include "server/base/error.h"
#include "server/base/file.h"

namespace tileplan::local {
namespace {

namespace fs = std::filesystem;

constexpr char kLedger[] = ".tileplan.sha256";
constexpr int64_t kMaxExistingBytes = 16 << 20;

// As sha256sum writes them.
std::string LedgerLine(const std::string& path, absl::string_view content) {
  return absl::StrCat(Sha256(content), "  ", path);
}

absl::Status CannotWrite(const fs::path& path, absl::string_view cause) {
  return InFile("cannot write", path.string(),
                absl::FailedPreconditionError(cause));
}

// A path comes from a server, and a folder on the way may be a link.
absl::Status CheckInside(const fs::path& root, const std::string& path) {
  std::error_code error;
  const fs::path name = fs::path(path).filename();
  const fs::path parent =
      fs::weakly_canonical((root / path).parent_path(), error);
  if (error) return CannotWrite(root / path, error.message());
  if (std::ranges::mismatch(root, parent).in1 == root.end() && !name.empty() &&
      name != "." && name != ".." &&
      std::ranges::none_of(path, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return CannotWrite(root / path, "that leads out of the folder");
}

// Adds to `ledger` the line of a file that is ours.
absl::Status CheckReplaceable(const fs::path& root, const exports::File& file,
                              const std::set<std::string>& known, bool force,
                              std::set<std::string>& ledger) {
  std::error_code ignored;
  const fs::path path = root / file.path;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status)) return absl::OkStatus();
  if (fs::is_directory(status)) return CannotWrite(path, "it is a folder");
  if (fs::is_regular_file(status)) {
    const absl::StatusOr<std::string> content =
        ReadFile(path, kMaxExistingBytes);
    if (content.ok() && (*content == file.content ||
                         known.contains(LedgerLine(file.path, *content)))) {
      ledger.insert(LedgerLine(file.path, *content));
      return absl::OkStatus();
    }
  }
  if (force) return absl::OkStatus();
  return CannotWrite(
      path,
      "tileplan did not write the file that is there, or it has been edited; "
      "choose another folder, or replace it with --force");
}

// The ledger has both the old content and the new, and goes first. So wherever
// a run is cut short, the next one knows its files.
absl::StatusOr<exports::File> NextLedger(
    const fs::path& root, const std::vector<exports::File>& files, bool force) {
  const std::string text =
      ReadFile(root / kLedger, kMaxExistingBytes).value_or("");
  const std::set<std::string> known =
      absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipEmpty());
  std::set<std::string> ledger = known;
  for (const exports::File& file : files) {
    TILEPLAN_RETURN_IF_ERROR(CheckInside(root, file.path));
    std::erase_if(ledger, [&](const std::string& line) {
      return line.ends_with("  " + file.path);
    });
    TILEPLAN_RETURN_IF_ERROR(
        CheckReplaceable(root, file, known, force, ledger));
    ledger.insert(LedgerLine(file.path, file.content));
  }
  return exports::File{kLedger, absl::StrJoin(ledger, "\n") + "\n"};
}

}  // namespace

absl::Status WriteFolder(const std::string& folder,
                         const std::vector<exports::File>& files, bool force) {
  std::error_code error;
  fs::create_directories(folder, error);
  const fs::path root = error ? fs::path() : fs::canonical(folder, error);
  if (error) return CannotWrite(folder, error.message());
  TILEPLAN_ASSIGN_OR_RETURN(const exports::File ledger,
                            NextLedger(root, files, force));
  std::vector<exports::File> all = {ledger};
  all.insert(all.end(), files.begin(), files.end());

  std::string drafts = root / ".tileplan-XXXXXX";
  if (mkdtemp(drafts.data()) == nullptr)
    return CannotWrite(folder, std::strerror(errno));
  const absl::Cleanup remove_drafts = [&] { fs::remove_all(drafts, error); };
  for (size_t i = 0; i < all.size(); ++i) {
    const fs::path path = root / all[i].path;
    TILEPLAN_RETURN_IF_ERROR(
        InFile("cannot write", path.string(),
               ReplaceFile(absl::StrCat(drafts, "/", i), all[i].content)));
    fs::create_directories(path.parent_path(), error);
    if (error) return CannotWrite(path, error.message());
  }
  for (size_t i = 0; i < all.size(); ++i) {
    fs::rename(absl::StrCat(drafts, "/", i), root / all[i].path, error);
    if (error) return CannotWrite(root / all[i].path, error.message());
  }
  return absl::OkStatus();
}

}  // namespace tileplan::local
