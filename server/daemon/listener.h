// The sockets that the server listens on.

#ifndef TILEPLAN_SERVER_DAEMON_LISTENER_H_
#define TILEPLAN_SERVER_DAEMON_LISTENER_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan {

struct TcpAddress {
  std::string host;
  uint16_t port = 0;
  bool is_loopback = false;
};

// Holds the sockets, and a Unix socket's lock, for as long as it lives.
class ListenAddress {
 public:
  // Takes HOST:PORT, [IPV6]:PORT or unix:PATH. Port 0 means any free port.
  static absl::StatusOr<std::unique_ptr<ListenAddress>> Claim(
      const std::string& address);

  // The same for TCP alone. `flag` is for the error.
  static absl::StatusOr<std::unique_ptr<ListenAddress>> ClaimTcp(
      const std::string& address, absl::string_view flag);

  ListenAddress(const ListenAddress&) = delete;
  ListenAddress& operator=(const ListenAddress&) = delete;
  ~ListenAddress();

  // `socket_mode` is for a Unix socket. It changes the umask for a moment.
  absl::Status Listen(std::optional<mode_t> socket_mode);

  // Clients are then refused at once.
  void Close();

  const std::vector<int>& sockets() const { return sockets_; }

  // As gRPC's clients take it. Once listening, it has the port that was bound.
  const std::string& target() const { return target_; }

  bool is_unix() const { return !socket_path_.empty(); }

  // Empty for a Unix socket.
  const std::string& host() const { return tcp_.host; }

  // Whether only this machine can connect.
  bool is_local() const { return tcp_.is_loopback; }

 private:
  explicit ListenAddress(std::string target) : target_(std::move(target)) {}

  absl::Status LockSocket(const std::string& path);
  absl::Status ListenOnTcp();

  std::string target_;
  TcpAddress tcp_ = {.is_loopback = true};
  std::string socket_path_;
  std::string lock_path_;
  int lock_fd_ = -1;
  std::vector<int> sockets_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_LISTENER_H_
