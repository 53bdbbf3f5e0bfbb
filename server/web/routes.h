// What is at each path of the HTTP port.

#ifndef TILEPLAN_SERVER_WEB_ROUTES_H_
#define TILEPLAN_SERVER_WEB_ROUTES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "server/http/site.h"
#include "server/web/door.h"
#include "server/web/exchanges.h"

namespace tileplan::web {

// For probes and scrapes, by path. They pass no guard.
using OpenPages = std::map<std::string, std::function<http::Response()>>;

// `services` and `exchanges` must outlive it.
http::Site MakeSite(Services& services, Exchanges& exchanges, Exposure exposure,
                    OpenPages pages);

// JSON is longer than Protobuf, and base64 than bytes. The request that is made
// of a body must still keep its own limit.
inline int64_t MaxBodyBytes(int64_t max_request_bytes) {
  return 2 * max_request_bytes;
}

}  // namespace tileplan::web

#endif  // TILEPLAN_SERVER_WEB_ROUTES_H_
