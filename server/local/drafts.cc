#include "server/local/drafts.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/base/file.h"

namespace tileplan::local {
namespace {

namespace fs = std::filesystem;

// The Python client's _drafts.py has the same two.
constexpr char kDraftPrefix[] = ".tileplan-draft-";
constexpr absl::Duration kLockTimeout = absl::Seconds(30);

// The group alone may be allowed where the owner is not.
bool TakeOver(int fd, const struct stat& old) {
  const bool has_group = fchown(fd, old.st_uid, old.st_gid) == 0 ||
                         fchown(fd, -1, old.st_gid) == 0;
  // Another group must get no more than everybody had.
  const mode_t withheld = has_group ? 0 : S_IRWXG & ~(old.st_mode << 3);
  return fchmod(fd, old.st_mode & ACCESSPERMS & ~withheld) == 0 ||
         errno == EPERM || errno == ENOTSUP;
}

}  // namespace

absl::Status CannotWrite(const fs::path& path, absl::string_view cause) {
  return InFile("cannot write", path.string(),
                absl::FailedPreconditionError(cause));
}

bool WriteAll(int fd, absl::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(fd, content.data(), content.size());
    if (count < 0) return false;
    content.remove_prefix(count);
  }
  return true;
}

absl::StatusOr<std::unique_ptr<Drafts>> Drafts::Lock(const fs::path& folder) {
  std::unique_ptr<Drafts> drafts(new Drafts(folder));
  drafts->folder_fd_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (drafts->folder_fd_ < 0) return CannotWrite(folder, std::strerror(errno));
  const absl::Time deadline = absl::Now() + kLockTimeout;
  while (flock(drafts->folder_fd_, LOCK_EX | LOCK_NB) != 0) {
    // Lustre may be mounted with no locks. A draft there may be a live one.
    if (errno != EWOULDBLOCK) return drafts;
    if (absl::Now() > deadline) {
      return CannotWrite(
          folder,
          absl::StrCat("another program has held the folder's lock for ",
                       absl::FormatDuration(kLockTimeout)));
    }
    absl::SleepFor(absl::Milliseconds(10));
  }
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kDraftPrefix))
      unlink(entry->path().c_str());
  }
  return drafts;
}

Drafts::~Drafts() {
  for (const auto& [draft, path] : moves_) unlink(draft.c_str());
  if (folder_fd_ >= 0) close(folder_fd_);
}

absl::Status Drafts::Add(const fs::path& path, absl::string_view content) {
  struct stat old = {};
  const bool replaces = lstat(path.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  std::random_device random;
  const fs::path draft =
      folder_ / absl::StrFormat("%s%08x%08x", kDraftPrefix, random(), random());
  const int fd = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      replaces ? 0600 : 0666);
  if (fd < 0) return CannotWrite(path, std::strerror(errno));
  const absl::Cleanup close_draft = [fd] { close(fd); };
  moves_.emplace_back(draft, path);
  if (WriteAll(fd, content) && (!replaces || TakeOver(fd, old)) &&
      fsync(fd) == 0)
    return absl::OkStatus();
  return CannotWrite(path, std::strerror(errno));
}

absl::Status Drafts::Commit() {
  std::error_code error;
  for (const auto& [draft, path] : moves_) {
    fs::create_directories(path.parent_path(), error);
    if (error) return CannotWrite(path, error.message());
  }
  for (const auto& [draft, path] : moves_) {
    fs::rename(draft, path, error);
    if (error) return CannotWrite(path, error.message());
  }
  moves_.clear();
  fsync(folder_fd_);
  return absl::OkStatus();
}

}  // namespace tileplan::local
