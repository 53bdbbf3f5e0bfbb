// Notices when files change.

#ifndef TILEPLAN_SERVER_DAEMON_FILE_WATCHER_H_
#define TILEPLAN_SERVER_DAEMON_FILE_WATCHER_H_

#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/notification.h"

namespace tileplan {

// Polls, because Kubernetes swaps a mounted file by renaming a link above it,
// and network file systems send no events.
class FileWatcher {
 public:
  // Remembers how the files are now. Make it before reading them, so that no
  // change is missed.
  explicit FileWatcher(std::vector<std::string> paths);
  ~FileWatcher();

  // Calls `on_change`, on a thread of its own, each time they have changed and
  // come to rest.
  void Start(std::function<void()> on_change);

 private:
  std::string Stamp() const;

  const std::vector<std::string> paths_;
  std::string seen_;
  absl::Notification stopping_;
  std::thread thread_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_FILE_WATCHER_H_
