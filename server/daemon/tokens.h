// The bearer tokens that the server accepts. There may be several, so that one
// can be replaced while clients still hold it.

#ifndef TILEPLAN_SERVER_DAEMON_TOKENS_H_
#define TILEPLAN_SERVER_DAEMON_TOKENS_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/daemon/file_watcher.h"

namespace tileplan {

// Thread-safe. It accepts nothing until it has been loaded.
class AcceptedTokens {
 public:
  // Returns how many there now are. If it fails it keeps those that it has,
  // unless the file has been empty or gone for a while: that revokes them.
  absl::StatusOr<int64_t> Load(const std::string& path,
                               const FileChange& change);

  // Takes a call's `authorization` metadata.
  absl::Status Check(absl::string_view authorization) const;

 private:
  using Tokens = std::vector<std::string>;
  std::atomic<std::shared_ptr<const Tokens>> tokens_ =
      std::make_shared<const Tokens>();
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_TOKENS_H_
