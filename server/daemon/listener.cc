#include "server/daemon/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

absl::Status Refusal(absl::string_view cause) {
  return absl::FailedPreconditionError(cause);
}

absl::Status InUse(absl::string_view flag = "--listen") {
  return Refusal(
      absl::StrCat("the address is already in use; stop the other server, or "
                   "choose another address with ",
                   flag));
}

bool IsLoopback(const addrinfo& address) {
  if (address.ai_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(
        &reinterpret_cast<const sockaddr_in6*>(address.ai_addr)->sin6_addr);
  }
  const in_addr ip =
      reinterpret_cast<const sockaddr_in*>(address.ai_addr)->sin_addr;
  return ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

// Returns errno, or 0.
int TryBind(const addrinfo& address) {
  const int fd = socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) return errno;
  const absl::Cleanup close_socket = [fd] { close(fd); };
  const int on = 1;  // As gRPC does, so that a restart need not wait.
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  return bind(fd, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
}

// A socket that a killed server left behind is fine: gRPC replaces it.
absl::Status CheckSocketIsFree(const std::string& path) {
  struct stat file = {};
  if (lstat(path.c_str(), &file) != 0) return absl::OkStatus();
  if (!S_ISSOCK(file.st_mode)) {
    return Refusal("the path exists and is not a socket; choose another");
  }
  sockaddr_un address = {.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const absl::Cleanup close_socket = [fd] { close(fd); };
  const bool stale = connect(fd, reinterpret_cast<sockaddr*>(&address),
                             sizeof(address)) != 0 &&
                     errno == ECONNREFUSED;
  return stale ? absl::OkStatus() : InUse();
}

bool IsFileAt(int fd, const std::string& path) {
  struct stat opened = {};
  struct stat named = {};
  return fstat(fd, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

absl::StatusOr<TcpAddress> CheckTcpAddress(absl::string_view address,
                                           absl::string_view flag) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == 0 || colon == absl::string_view::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > 65535) {
    return Refusal("give HOST:PORT, with a port up to 65535");
  }
  const std::string host(
      absl::StripSuffix(absl::StripPrefix(address.substr(0, colon), "["), "]"));
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* resolved = nullptr;
  if (const int error = getaddrinfo(host.c_str(), absl::StrCat(port).c_str(),
                                    &hints, &resolved)) {
    return Refusal(gai_strerror(error));
  }
  const absl::Cleanup free_list = [resolved] { freeaddrinfo(resolved); };
  bool any_usable = false;
  bool is_loopback = true;
  int error = 0;
  for (const addrinfo* entry = resolved; entry != nullptr;
       entry = entry->ai_next) {
    error = TryBind(*entry);
    if (error == EADDRINUSE) return InUse(flag);
    any_usable = any_usable || error == 0;
    is_loopback = is_loopback && IsLoopback(*entry);
  }
  if (!any_usable) return Refusal(std::strerror(error));
  return TcpAddress{host, static_cast<uint16_t>(port), is_loopback};
}

std::string WithPort(absl::string_view address, int port) {
  return absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
}

absl::StatusOr<std::unique_ptr<ListenAddress>> ListenAddress::Claim(
    const std::string& address) {
  std::unique_ptr<ListenAddress> claim(new ListenAddress(address));
  absl::string_view path = address;
  if (!absl::ConsumePrefix(&path, "unix:")) {
    TILEPLAN_ASSIGN_OR_RETURN(const TcpAddress tcp,
                              CheckTcpAddress(address, "--listen"));
    claim->is_local_ = tcp.is_loopback;
    return claim;
  }
  if (absl::StartsWith(path, "///")) path.remove_prefix(2);
  // gRPC reads the path as part of a URI, and might bind another than we lock.
  if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path) ||
      path.find_first_of("%?#") != absl::string_view::npos) {
    return Refusal("give a socket path of 1 to 107 bytes, without %, ? or #");
  }
  claim->target_ = absl::StrCat("unix:", path);
  TILEPLAN_RETURN_IF_ERROR(claim->LockSocket(std::string(path)));
  TILEPLAN_RETURN_IF_ERROR(CheckSocketIsFree(std::string(path)));
  return claim;
}

// The lock settles a race between servers that start together.
absl::Status ListenAddress::LockSocket(const std::string& path) {
  const std::string lock_path = path + ".lock";
  lock_fd_ = open(lock_path.c_str(),
                  O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
  if (lock_fd_ < 0) {
    return Refusal(
        absl::StrCat("cannot create ", lock_path, ": ", std::strerror(errno)));
  }
  // A server that was just leaving may have removed the file that we opened.
  if (flock(lock_fd_, LOCK_EX | LOCK_NB) != 0 ||
      !IsFileAt(lock_fd_, lock_path)) {
    return InUse();
  }
  lock_path_ = lock_path;
  return absl::OkStatus();
}

ListenAddress::~ListenAddress() {
  if (!lock_path_.empty()) unlink(lock_path_.c_str());
  if (lock_fd_ >= 0) close(lock_fd_);
}

std::string ListenAddress::BoundTarget(int port) const {
  return is_unix() ? target_ : WithPort(target_, port);
}

}  // namespace tileplan
