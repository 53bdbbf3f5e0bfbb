// An HTTP/1.1 server that no peer can hold up. One thread moves the bytes and
// never waits, and every peer's time and memory are bounded.

#ifndef TILEPLAN_SERVER_HTTP_SERVER_H_
#define TILEPLAN_SERVER_HTTP_SERVER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/http/site.h"

namespace tileplan::http {

// Files in PEM.
struct TlsPaths {
  std::string identity;     // The chain and its key.
  std::string authorities;  // If set, every client must show a certificate.
  int64_t edition = 0;      // Changes when the files do.

  bool operator==(const TlsPaths&) const = default;
};

struct ServerOptions {
  // If set, a client may open with TLS, or in plain text, on the same port.
  std::function<TlsPaths()> tls;
  absl::Duration max_connection_age = absl::InfiniteDuration();
  // For all the large bodies together, of requests and of responses.
  int64_t max_held_bytes = 0;
};

class Server {
 public:
  // The sockets are listening, and stay the caller's.
  Server(const std::vector<int>& sockets, Site site, ServerOptions options);

  // Every Call must have been answered. Gives the last responses a second.
  ~Server();

 private:
  class Loop;

  std::unique_ptr<Loop> loop_;
};

}  // namespace tileplan::http

#endif  // TILEPLAN_SERVER_HTTP_SERVER_H_
