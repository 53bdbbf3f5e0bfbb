#include "server/daemon/file_watcher.h"

#include <sys/stat.h>

#include <utility>

#include "absl/strings/str_cat.h"

namespace tileplan {

FileWatcher::FileWatcher(std::vector<std::string> paths)
    : paths_(std::move(paths)) {}

void FileWatcher::Start(std::function<bool(const FileChange&)> reload) {
  ticker_.emplace([this, reload = std::move(reload)] { Tick(reload); });
}

void FileWatcher::Tick(const std::function<bool(const FileChange&)>& reload) {
  const Stamp before = std::exchange(last_, Look());
  if (before != last_) return;
  const Clock::time_point now = Clock::now();
  if (last_ != at_rest_) {
    is_in_place_ = last_.first_inode == at_rest_.first_inode;
    at_rest_ = last_;
    changed_at_ = next_try_ = now;
  }
  if (now < next_try_) return;
  next_try_ = reload({is_in_place_, absl::FromChrono(now - changed_at_)})
                  ? Clock::time_point::max()
                  : now + std::chrono::seconds(1);
}

FileWatcher::Stamp FileWatcher::Look() const {
  Stamp stamp;
  for (const std::string& path : paths_) {
    struct stat file = {};
    stat(path.c_str(), &file);  // A missing file is all zeros.
    if (stamp.rest.empty()) stamp.first_inode = file.st_ino;
    absl::StrAppend(&stamp.rest, file.st_ino, " ", file.st_size, " ",
                    file.st_ctim.tv_sec, " ", file.st_ctim.tv_nsec, ";");
  }
  return stamp;
}

}  // namespace tileplan
