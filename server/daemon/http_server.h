// The HTTP port, for probes and scrapes.

#ifndef TILEPLAN_SERVER_DAEMON_HTTP_SERVER_H_
#define TILEPLAN_SERVER_DAEMON_HTTP_SERVER_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"

struct event_base;
struct evhttp;

namespace tileplan {

struct HttpReply {
  int status = 200;
  std::string text;
};

// Answers GET and HEAD with plain text, from one thread of its own that no slow
// peer can hold.
class HttpServer {
 public:
  using Pages = std::map<std::string, std::function<HttpReply()>>;  // By path.

  // Takes HOST:PORT or [IPV6]:PORT. Port 0 means any free port.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const std::string& address, Pages pages);

  ~HttpServer();

  // With the port that was bound.
  const std::string& address() const { return address_; }

 private:
  explicit HttpServer(Pages pages);

  Pages pages_;
  std::string address_;
  std::unique_ptr<event_base, void (*)(event_base*)> events_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  std::thread thread_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_HTTP_SERVER_H_
