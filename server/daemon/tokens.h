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

namespace tileplan {

// Thread-safe. It accepts nothing until it has been loaded.
class AcceptedTokens {
 public:
  // Keeps the tokens that it has if this fails. Returns how many there now are.
  absl::StatusOr<int64_t> Load(const std::string& path);

  // Takes a call's `authorization` metadata.
  absl::Status Check(absl::string_view authorization) const;

 private:
  using Tokens = std::vector<std::string>;
  std::atomic<std::shared_ptr<const Tokens>> tokens_ =
      std::make_shared<const Tokens>();
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_TOKENS_H_
