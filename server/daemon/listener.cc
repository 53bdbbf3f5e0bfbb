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
#include <set>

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

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

absl::StatusOr<Addresses> Resolve(const std::string& host, uint32_t port) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* resolved = nullptr;
  if (const int error = getaddrinfo(host.c_str(), absl::StrCat(port).c_str(),
                                    &hints, &resolved))
    return Refusal(gai_strerror(error));
  return Addresses(resolved, freeaddrinfo);
}

// Returns the socket, or -1 with errno set.
int Bind(const sockaddr* address, socklen_t size, bool listens) {
  const int fd =
      socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return -1;
  const int on = 1;
  const int off = 0;
  // So that a restart need not wait, and :: takes IPv4 too.
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  if (address->sa_family == AF_INET6)
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
  if (bind(fd, address, size) == 0 && (!listens || listen(fd, INT32_MAX) == 0))
    return fd;
  const int error = errno;
  close(fd);
  errno = error;
  return -1;
}

// A socket that a killed server left behind is fine, and is replaced.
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

uint16_t PortOf(int socket) {
  sockaddr_in6 address = {};
  socklen_t size = sizeof(address);
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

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
  TILEPLAN_ASSIGN_OR_RETURN(const Addresses resolved, Resolve(host, port));
  bool any_usable = false;
  bool is_loopback = true;
  int error = 0;
  for (const addrinfo* entry = resolved.get(); entry != nullptr;
       entry = entry->ai_next) {
    const int fd = Bind(entry->ai_addr, entry->ai_addrlen, /*listens=*/false);
    error = fd < 0 ? errno : 0;
    if (fd >= 0) close(fd);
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

}  // namespace

absl::StatusOr<std::unique_ptr<ListenAddress>> ListenAddress::ClaimTcp(
    const std::string& address, absl::string_view flag) {
  std::unique_ptr<ListenAddress> claim(new ListenAddress(address));
  TILEPLAN_ASSIGN_OR_RETURN(claim->tcp_, CheckTcpAddress(address, flag));
  return claim;
}

absl::StatusOr<std::unique_ptr<ListenAddress>> ListenAddress::Claim(
    const std::string& address) {
  absl::string_view path = address;
  if (!absl::ConsumePrefix(&path, "unix:"))
    return ClaimTcp(address, "--listen");
  std::unique_ptr<ListenAddress> claim(new ListenAddress(address));
  if (absl::StartsWith(path, "///")) path.remove_prefix(2);
  // gRPC's clients read the path as part of a URI.
  if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path) ||
      path.find_first_of("%?#") != absl::string_view::npos) {
    return Refusal("give a socket path of 1 to 107 bytes, without %, ? or #");
  }
  claim->target_ = absl::StrCat("unix:", path);
  claim->socket_path_ = std::string(path);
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
  Close();
  if (!lock_path_.empty()) unlink(lock_path_.c_str());
  if (lock_fd_ >= 0) close(lock_fd_);
}

absl::Status ListenAddress::Listen(std::optional<mode_t> socket_mode) {
  if (!is_unix())
    return socket_mode ? Refusal("--socket-mode is only for unix:PATH")
                       : ListenOnTcp();
  TILEPLAN_RETURN_IF_ERROR(CheckSocketIsFree(socket_path_));
  unlink(socket_path_.c_str());
  sockaddr_un address = {.sun_family = AF_UNIX};
  socket_path_.copy(address.sun_path, sizeof(address.sun_path) - 1);
  // Unlike a chmod afterwards, this leaves no moment with another mode.
  const mode_t usual_mask =
      socket_mode ? umask(~*socket_mode & ACCESSPERMS) : 0;
  const int fd = Bind(reinterpret_cast<sockaddr*>(&address), sizeof(address),
                      /*listens=*/true);
  if (socket_mode) umask(usual_mask);
  if (fd < 0) return Refusal(std::strerror(errno));
  sockets_.push_back(fd);
  return absl::OkStatus();
}

absl::Status ListenAddress::ListenOnTcp() {
  // 0.0.0.0 means IPv6 too, where there is any.
  for (const std::string& host :
       {tcp_.host == "0.0.0.0" ? "::" : tcp_.host, tcp_.host}) {
    TILEPLAN_ASSIGN_OR_RETURN(const Addresses resolved,
                              Resolve(host, tcp_.port));
    std::set<std::string> bound;  // A hosts file may give one address twice.
    for (const addrinfo* entry = resolved.get(); entry != nullptr;
         entry = entry->ai_next) {
      // IPv4 has its port in the same place as IPv6.
      reinterpret_cast<sockaddr_in*>(entry->ai_addr)->sin_port = 0;
      if (!bound
               .emplace(reinterpret_cast<const char*>(entry->ai_addr),
                        entry->ai_addrlen)
               .second)
        continue;
      reinterpret_cast<sockaddr_in*>(entry->ai_addr)->sin_port =
          htons(tcp_.port);
      const int fd = Bind(entry->ai_addr, entry->ai_addrlen, /*listens=*/true);
      if (fd < 0 && errno == EADDRINUSE) return InUse();
      if (fd < 0) continue;
      sockets_.push_back(fd);
      tcp_.port = PortOf(fd);
    }
    if (sockets_.empty()) continue;
    target_ = WithPort(target_, tcp_.port);
    return absl::OkStatus();
  }
  return Refusal(std::strerror(errno));
}

void ListenAddress::Close() {
  if (is_unix() && !sockets_.empty()) unlink(socket_path_.c_str());
  for (const int fd : std::exchange(sockets_, {})) close(fd);
}

}  // namespace tileplan
