// What an HTTP server and the code that it serves know of each other.

#ifndef TILEPLAN_SERVER_HTTP_SITE_H_
#define TILEPLAN_SERVER_HTTP_SITE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"

namespace tileplan::http {

// All of a request but its body. An absent header is empty.
struct Head {
  std::string method;
  std::string path;
  std::string query;
  std::string host;
  std::string content_type;
  std::string authorization;
  bool is_tls = false;
};

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
  std::vector<std::pair<const char*, const char*>> headers;
};

// A request whose body is worth reading.
struct Call {
  using Done = std::function<void(Response)>;

  int64_t max_body_bytes = 0;
  // Must not wait. `Done` is to run once, on any thread. Returns a function to
  // call if the client hangs up.
  std::function<std::function<void()>(std::string body, Done)> answer;
  // Hears of a body that the server gave up on.
  std::function<void(const absl::Status&)> on_refusal;
};

// Both run on the server's one thread, so they must be quick.
struct Site {
  std::function<std::variant<Response, Call>(const Head&)> route;
  std::function<Response(int status, const absl::Status& cause)> refuse;
};

}  // namespace tileplan::http

#endif  // TILEPLAN_SERVER_HTTP_SITE_H_
