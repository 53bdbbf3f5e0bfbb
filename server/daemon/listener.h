// Makes sure that an address is ours before gRPC listens on it. Left to itself,
// gRPC takes a live Unix socket away from its owner, and is content with half
// of a name that has both an IPv4 and an IPv6 address.

#ifndef TILEPLAN_SERVER_DAEMON_LISTENER_H_
#define TILEPLAN_SERVER_DAEMON_LISTENER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan {

struct TcpAddress {
  std::string host;
  uint16_t port = 0;
  bool is_loopback = false;
};

// Takes HOST:PORT or [IPV6]:PORT, and checks that it is free. `flag` is for
// the error.
absl::StatusOr<TcpAddress> CheckTcpAddress(absl::string_view address,
                                           absl::string_view flag);

// The same HOST:PORT, with another port.
std::string WithPort(absl::string_view address, int port);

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

  bool is_unix() const { return lock_fd_ >= 0; }

  // Whether only this machine can connect.
  bool is_local() const { return is_local_; }

 private:
  explicit ListenAddress(std::string target) : target_(std::move(target)) {}

  absl::Status LockSocket(const std::string& path);

  std::string target_;
  std::string lock_path_;
  int lock_fd_ = -1;
  bool is_local_ = true;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_LISTENER_H_
