// Makes sure that an address is ours before gRPC listens on it. Left to itself,
// gRPC takes a live Unix socket away from its owner, and is content with half
// of a name that has both an IPv4 and an IPv6 address.

#ifndef TILEPLAN_SERVER_DAEMON_LISTENER_H_
#define TILEPLAN_SERVER_DAEMON_LISTENER_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace tileplan {

// Holds a Unix socket's lock for as long as it lives.
class ListenAddress {
 public:
  // Takes HOST:PORT, [IPV6]:PORT or unix:PATH. Port 0 means any free port.
  static absl::StatusOr<std::unique_ptr<ListenAddress>> Claim(
      const std::string& address);

  ListenAddress(const ListenAddress&) = delete;
  ListenAddress& operator=(const ListenAddress&) = delete;
  ~ListenAddress();

  // The address as gRPC's servers and clients take it.
  const std::string& target() const { return target_; }

  // The same, once gRPC has said which port it bound.
  std::string BoundTarget(int port) const;

 private:
  explicit ListenAddress(std::string target) : target_(std::move(target)) {}

  absl::Status LockSocket(const std::string& path);

  std::string target_;
  std::string lock_path_;
  int lock_fd_ = -1;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_LISTENER_H_
