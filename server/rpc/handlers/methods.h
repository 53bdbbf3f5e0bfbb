// Every RPC, as a function from a request's bytes to its reply's.

#ifndef TILEPLAN_SERVER_RPC_HANDLERS_METHODS_H_
#define TILEPLAN_SERVER_RPC_HANDLERS_METHODS_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/rpc/handlers/handlers.h"

namespace tileplan {

struct Method {
  // For a transport to call before it copies the request.
  absl::Status CheckSize(const Limits& limits, size_t request_bytes) const;

  absl::string_view name;  // "SelectKernels".
  int64_t Limits::*max_request_bytes;
  // Checks the request's form and fingerprint, and runs its handler.
  absl::StatusOr<std::string> (*answer)(Call& call, absl::string_view request);
};

std::span<const Method> AllMethods();

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_HANDLERS_METHODS_H_
