// Notices when files change.

#ifndef TILEPLAN_SERVER_DAEMON_FILE_WATCHER_H_
#define TILEPLAN_SERVER_DAEMON_FILE_WATCHER_H_

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/base/file.h"
#include "server/daemon/ticker.h"

namespace tileplan {

struct FileChange {
  bool is_in_place =
      false;  // The first file is the same one, with other content.
  absl::Duration age;
};

// Polls, because Kubernetes swaps a mounted file by renaming a link above it,
// and network file systems send no events.
class FileWatcher {
 public:
  // Remembers how the files are now. Make it before reading them, so that no
  // change is missed.
  explicit FileWatcher(std::vector<std::string> paths);

  // Calls `reload`, on a thread of its own, each time they have changed and
  // come to rest, and then every second until it returns true.
  void Start(std::function<bool(const FileChange&)> reload);

 private:
  using Clock = std::chrono::steady_clock;

  using Stamp = std::vector<FileStamp>;

  Stamp Look() const;
  void Tick(const std::function<bool(const FileChange&)>& reload);

  const std::vector<std::string> paths_;
  Stamp at_rest_ = Look();
  Stamp last_ = at_rest_;
  bool is_in_place_ = false;
  Clock::time_point changed_at_;
  Clock::time_point next_try_ = Clock::time_point::max();
  std::optional<Ticker> ticker_;  // Last, as it uses the rest.
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_FILE_WATCHER_H_
