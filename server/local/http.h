// One HTTP GET, by the system's libcurl. It is loaded only when it is needed,
// so that commands start quickly, and it knows where this system keeps its
// certificates.

#ifndef TILEPLAN_SERVER_LOCAL_HTTP_H_
#define TILEPLAN_SERVER_LOCAL_HTTP_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan::local {

struct HttpReply {
  int64_t status = 0;
  std::string body;
  std::string headers;  // Of every reply on the way, as they came.

  // The first of that name, or empty.
  std::string Header(absl::string_view name) const;
};

// Follows redirects. `token` may be empty, and libcurl sends it on to no other
// host.
absl::StatusOr<HttpReply> HttpGet(const std::string& url,
                                  const std::string& token, int64_t max_bytes);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_HTTP_H_
