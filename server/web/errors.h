// Refusals over HTTP. The body is a google.rpc.Status.

#ifndef TILEPLAN_SERVER_WEB_ERRORS_H_
#define TILEPLAN_SERVER_WEB_ERRORS_H_

#include "absl/status/status.h"
#include "server/http/site.h"

namespace tileplan::web {

// With the usual HTTP status for its code.
http::Response Refusal(const absl::Status& cause);

// For a fault in the HTTP itself, which has a status of its own.
http::Response RefusalAs(int status, const absl::Status& cause);

}  // namespace tileplan::web

#endif  // TILEPLAN_SERVER_WEB_ERRORS_H_
