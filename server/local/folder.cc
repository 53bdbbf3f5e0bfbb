#include "server/local/folder.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>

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

// Nothing for a link, a pipe or the like.
std::optional<std::string> PlainContent(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(path, ignored)))
    return std::nullopt;
  absl::StatusOr<std::string> content = ReadFile(path, kMaxExistingBytes);
  return content.ok() ? std::optional(*std::move(content)) : std::nullopt;
}

}  // namespace

absl::StatusOr<Folder> Folder::Open(const std::string& path) {
  Folder folder;
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) folder.root_ = fs::canonical(path, error);
  if (error) return CannotWrite(path, error.message());
  TILEPLAN_ASSIGN_OR_RETURN(folder.drafts_, Drafts::Lock(folder.root_));
  const std::string ledger = PlainContent(folder.root_ / kLedger).value_or("");
  for (const absl::string_view line :
       absl::StrSplit(ledger, absl::ByAnyChar("\r\n"))) {
    const std::pair<std::string, std::string> entry =
        absl::StrSplit(line, absl::MaxSplits("  ", 1));
    const auto& [digest, name] = entry;
    if (!folder.IsInside(name)) continue;
    std::optional<std::string> content = PlainContent(folder.root_ / name);
    if (content && Sha256(*content) == digest)
      folder.own_files_[name] = *std::move(content);
  }
  return folder;
}

// A path comes from a server, and a folder on the way may be a link.
bool Folder::IsInside(const std::string& path) const {
  std::error_code error;
  const fs::path name = fs::path(path).filename();
  const fs::path parent =
      fs::weakly_canonical((root_ / path).parent_path(), error);
  return !error && std::ranges::mismatch(root_, parent).in1 == root_.end() &&
         !name.empty() && name != "." && name != ".." &&
         std::ranges::none_of(path, absl::ascii_iscntrl);
}

bool Folder::Has(const std::string& path) const {
  std::error_code ignored;
  return IsInside(path) &&
         fs::exists(fs::symlink_status(root_ / path, ignored));
}

absl::Status Folder::CheckReplaceable(const exports::File& file,
                                      bool force) const {
  const fs::path path = root_ / file.path;
  if (!IsInside(file.path))
    return CannotWrite(path, "that leads out of the folder");
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (fs::is_directory(status)) return CannotWrite(path, "it is a folder");
  if (fs::is_other(status))
    return CannotWrite(path, "it is a pipe, a socket or a device");
  if (!fs::exists(status) || force || own_files_.contains(file.path) ||
      PlainContent(path) == file.content)
    return absl::OkStatus();
  return CannotWrite(
      path,
      "tileplan did not write the file that is there, or it has been edited; "
      "choose another folder, or replace it with --force");
}

absl::Status Folder::Write(const std::vector<exports::File>& files,
                           const std::vector<std::string>& removed,
                           bool force) {
  // The ledger has both the old content and the new, and goes first. So
  // wherever a run is cut short, the next one knows its files.
  std::set<std::string> lines;
  for (const auto& [path, content] : own_files_)
    lines.insert(LedgerLine(path, content));
  TILEPLAN_RETURN_IF_ERROR(CheckReplaceable({kLedger}, /*force=*/true));
  for (const exports::File& file : files) {
    TILEPLAN_RETURN_IF_ERROR(CheckReplaceable(file, force));
    lines.insert(LedgerLine(file.path, file.content));
  }
  TILEPLAN_RETURN_IF_ERROR(
      drafts_->Add(root_ / kLedger, absl::StrJoin(lines, "\n") + "\n"));
  for (const exports::File& file : files)
    TILEPLAN_RETURN_IF_ERROR(drafts_->Add(root_ / file.path, file.content));
  TILEPLAN_RETURN_IF_ERROR(drafts_->Commit());

  for (const exports::File& file : files) own_files_[file.path] = file.content;
  for (const std::string& path : removed) {
    std::error_code error;
    if (fs::remove(root_ / path, error); error)
      return CannotWrite(root_ / path, error.message());
    own_files_.erase(path);
  }
  // Once more without the old, so that `sha256sum -c` passes.
  lines.clear();
  for (const auto& [path, content] : own_files_)
    lines.insert(LedgerLine(path, content));
  TILEPLAN_RETURN_IF_ERROR(
      drafts_->Add(root_ / kLedger, absl::StrJoin(lines, "\n") + "\n"));
  return drafts_->Commit();
}

}  // namespace tileplan::local
