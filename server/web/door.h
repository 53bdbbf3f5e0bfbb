// Who may use the JSON routes and the page: nobody who could not call gRPC, and
// no page of another site.

#ifndef TILEPLAN_SERVER_WEB_DOOR_H_
#define TILEPLAN_SERVER_WEB_DOOR_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/http/site.h"

namespace tileplan::web {

struct Listening {
  std::string host;  // Empty for a Unix socket.
  bool is_local = true;
};

// How the server was started.
struct Exposure {
  Listening grpc;
  Listening http;
  bool has_tls = false;
  bool checks_callers = false;  // By a token, or by their certificates.
  bool is_off = false;
  std::vector<std::string> hosts;  // Further names for the server.
};

// Why nobody may, if so.
absl::Status CheckOpen(const Exposure& exposure);

// All but the token, which the page and the description do not need.
absl::Status CheckEntry(const Exposure& exposure, const http::Head& head);

}  // namespace tileplan::web

#endif  // TILEPLAN_SERVER_WEB_DOOR_H_
