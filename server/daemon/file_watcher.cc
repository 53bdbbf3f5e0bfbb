#include "server/daemon/file_watcher.h"

#include <sys/stat.h>

#include <utility>

#include "absl/strings/str_cat.h"

namespace tileplan {

FileWatcher::FileWatcher(std::vector<std::string> paths)
    : paths_(std::move(paths)), seen_(Stamp()) {}

FileWatcher::~FileWatcher() {
  stopping_.Notify();
  if (thread_.joinable()) thread_.join();
}

void FileWatcher::Start(std::function<void()> on_change) {
  thread_ = std::thread([this, on_change = std::move(on_change)] {
    constexpr absl::Duration kInterval = absl::Milliseconds(200);
    for (std::string last = seen_;
         !stopping_.WaitForNotificationWithTimeout(kInterval);) {
      const std::string before = std::exchange(last, Stamp());
      if (before == last && std::exchange(seen_, last) != last) on_change();
    }
  });
}

std::string FileWatcher::Stamp() const {
  std::string stamp;
  for (const std::string& path : paths_) {
    struct stat file = {};
    stat(path.c_str(), &file);  // A missing file is all zeros.
    absl::StrAppend(&stamp, file.st_ino, " ", file.st_size, " ",
                    file.st_ctim.tv_sec, " ", file.st_ctim.tv_nsec, ";");
  }
  return stamp;
}

}  // namespace tileplan
