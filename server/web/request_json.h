// Reads a request in Protobuf's JSON mapping.

#ifndef TILEPLAN_SERVER_WEB_REQUEST_JSON_H_
#define TILEPLAN_SERVER_WEB_REQUEST_JSON_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"
#include "server/rpc/limits.h"

namespace tileplan::web {

// A field whose name ends in `_json` may be an object, and then takes that
// object's text as its bytes. An empty body is an empty request. Errors have
// the reasons and the paths that gRPC's would.
absl::Status ParseRequestJson(absl::string_view body, const Limits& limits,
                              google::protobuf::Message& request);

}  // namespace tileplan::web

#endif  // TILEPLAN_SERVER_WEB_REQUEST_JSON_H_
