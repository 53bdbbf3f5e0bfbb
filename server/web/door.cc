#include "server/web/door.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/error.h"

namespace tileplan::web {
namespace {

absl::Status Closed(absl::string_view cause) {
  return CallError(
      Reason::kForbidden,
      absl::StrCat("the JSON routes and the page are closed, ", cause));
}

// Without its port or its brackets.
std::string NameIn(absl::string_view host) {
  if (const size_t colon = host.rfind(':');
      colon != host.npos &&
      std::ranges::all_of(host.substr(colon + 1), absl::ascii_isdigit))
    host = host.substr(0, colon);
  return std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
}

// Another site can point a name of its own at us, and its pages then count as
// ours. It cannot do that with an address, or with a name that we were given.
bool IsOurs(const Exposure& exposure, const std::string& name) {
  in6_addr address = {};
  const auto is_it = [&](absl::string_view ours) {
    return absl::EqualsIgnoreCase(name, ours);
  };
  return inet_pton(AF_INET, name.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, name.c_str(), &address) == 1 ||
         is_it("localhost") || is_it(exposure.http.host) ||
         std::ranges::any_of(exposure.hosts, is_it);
}

}  // namespace

absl::Status CheckOpen(const Exposure& exposure) {
  if (exposure.is_off) return Closed("by --http-api off");
  if (exposure.checks_callers) return absl::OkStatus();
  const std::string& grpc_host = exposure.grpc.host;
  if (grpc_host.empty()) {
    return Closed(
        "since the mode of gRPC's Unix socket cannot guard them; give the "
        "server --token-file, or --listen on a port");
  }
  if (exposure.http.is_local || grpc_host == "0.0.0.0" || grpc_host == "::" ||
      grpc_host == exposure.http.host)
    return absl::OkStatus();
  return Closed(
      "since --http-listen reaches further than --listen; give the server "
      "--token-file, or the same host in both");
}

absl::Status CheckEntry(const Exposure& exposure, const http::Head& head) {
  TILEPLAN_RETURN_IF_ERROR(CheckOpen(exposure));
  if (exposure.has_tls && !head.is_tls)
    return CallError(Reason::kForbidden,
                     "this server has TLS; use https:// on this same port");
  // Such a site has no token, and its name is not in our certificate.
  if (exposure.has_tls || (exposure.checks_callers && !exposure.http.is_local))
    return absl::OkStatus();
  if (IsOurs(exposure, NameIn(head.host))) return absl::OkStatus();
  return CallError(
      Reason::kForbidden,
      absl::StrCat("Host is ", Quoted(head.host),
                   ", which is not a name of this server; call it by its "
                   "address, or add the name to its --http-hosts"));
}

}  // namespace tileplan::web
