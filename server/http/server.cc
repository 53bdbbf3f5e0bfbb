#include "server/http/server.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <cerrno>
#include <chrono>
#include <list>
#include <optional>
#include <thread>
#include <utility>

#include "absl/time/clock.h"
#include "server/http/connection.h"

namespace tileplan::http {
namespace {

using asio::ip::tcp;

constexpr auto kPause = std::chrono::milliseconds(20);

// The rest of the descriptors are for gRPC's clients.
int64_t MaxConnections() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(std::clamp<rlim_t>(limit.rlim_cur / 4, 2, 1024));
}

std::optional<asio::ssl::context> LoadTls(const TlsPaths& paths) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX* handle = context.native_handle();
  SSL_CTX_set_min_proto_version(handle, TLS1_2_VERSION);
  // No session is resumed, so each client's certificate is checked afresh.
  SSL_CTX_set_options(handle, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(handle, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(handle, 0);
  const char* identity = paths.identity.c_str();
  if (SSL_CTX_use_certificate_chain_file(handle, identity) != 1 ||
      SSL_CTX_use_PrivateKey_file(handle, identity, SSL_FILETYPE_PEM) != 1)
    return std::nullopt;
  if (paths.authorities.empty()) return context;
  if (SSL_CTX_load_verify_locations(handle, paths.authorities.c_str(),
                                    nullptr) != 1)
    return std::nullopt;
  SSL_CTX_set_verify(handle, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                     nullptr);
  return context;
}

}  // namespace

class Server::Loop {
 public:
  Loop(const std::vector<int>& sockets, Site site, ServerOptions options)
      // Calls take at most half, so that there is always a peer to make way.
      : port_{std::move(site), std::move(options), [this] { return Tls(); },
              max_connections_ / 2} {
    for (const int socket : sockets)
      Await(listeners_.emplace_back(events_, tcp::v6(),
                                    fcntl(socket, F_DUPFD_CLOEXEC, 0)));
    thread_ = std::thread([this] { events_.run(); });
  }

  ~Loop() {
    asio::post(events_, [this] { StopBy(absl::Now() + absl::Seconds(1)); });
    thread_.join();
  }

 private:
  void Await(tcp::acceptor& listener) {
    listener.async_wait(
        tcp::acceptor::wait_read,
        [this, &listener](boost::system::error_code) { Accept(listener); });
  }

  // One at a time, so that those already here get their turns.
  void Accept(tcp::acceptor& listener) {
    const int fd = accept4(listener.native_handle(), nullptr, nullptr,
                           SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 && errno == EAGAIN) return Await(listener);
    const auto again = [this, &listener] { Accept(listener); };
    if (fd < 0) {
      // The kernel says so whether or not a peer is waiting.
      const bool has_room =
          errno == EMFILE && IsReadable(listener) && MakeWay();
      return has_room ? asio::post(events_, again) : After(kPause, again);
    }
    if (std::ssize(port_.connections) >= max_connections_) MakeWay();
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    tcp::socket socket(events_);
    boost::system::error_code error;
    socket.assign(tcp::v6(), fd, error);
    if (error) {
      close(fd);
    } else {
      std::make_shared<Connection>(port_, std::move(socket))->Start();
    }
    asio::post(events_, again);
  }

  static bool IsReadable(tcp::acceptor& listener) {
    pollfd watched = {listener.native_handle(), POLLIN};
    return poll(&watched, 1, 0) > 0;
  }

  // So that a probe gets in, however many peers sit on their connections.
  bool MakeWay() {
    const auto oldest =
        std::ranges::find(port_.connections, false, &Connection::is_answering);
    if (oldest == port_.connections.end()) return false;
    std::shared_ptr(*oldest)->Close();
    return true;
  }

  asio::ssl::context* Tls() {
    if (!port_.options.tls) return nullptr;
    if (TlsPaths paths = port_.options.tls(); !tls_ || paths != tls_paths_) {
      tls_ = LoadTls(paths);
      tls_paths_ = std::move(paths);
    }
    return tls_ ? &*tls_ : nullptr;
  }

  void StopBy(absl::Time deadline) {
    if (absl::Now() < deadline &&
        std::ranges::any_of(port_.connections, &Connection::is_writing))
      return After(kPause, [this, deadline] { StopBy(deadline); });
    events_.stop();
  }

  void After(std::chrono::milliseconds delay, std::function<void()> task) {
    const auto timer = std::make_shared<asio::steady_timer>(events_, delay);
    timer->async_wait(
        [timer, task = std::move(task)](boost::system::error_code) { task(); });
  }

  const int64_t max_connections_ = MaxConnections();
  asio::io_context events_;
  std::list<tcp::acceptor> listeners_;
  TlsPaths tls_paths_;
  std::optional<asio::ssl::context> tls_;
  Port port_;
  std::thread thread_;
};

Server::Server(const std::vector<int>& sockets, Site site,
               ServerOptions options)
    : loop_(std::make_unique<Loop>(sockets, std::move(site),
                                   std::move(options))) {}

Server::~Server() = default;

}  // namespace tileplan::http
