#include "server/daemon/file_watcher.h"

#include <utility>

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
    is_in_place_ = last_.front().inode == at_rest_.front().inode;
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
  for (const std::string& path : paths_) stamp.push_back(StampOf(path));
  return stamp;
}

}  // namespace tileplan
