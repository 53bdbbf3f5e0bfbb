#include "server/daemon/http_port.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"

namespace tileplan {
namespace {

http::ServerOptions HttpOptions(const DaemonOptions& options,
                                const ServerTls& tls) {
  constexpr int64_t kLeastHeldBytes = 64 << 20;
  const Limits& limits = options.service.limits;
  http::ServerOptions http = {
      .max_held_bytes = std::max(
          {kLeastHeldBytes, 2 * web::MaxBodyBytes(limits.max_request_bytes),
           2 * web::MaxBodyBytes(limits.max_model_request_bytes)})};
  if (!options.tls.cert.empty()) http.tls = [&tls] { return tls.paths(); };
  if (options.max_connection_age > absl::ZeroDuration())
    http.max_connection_age = options.max_connection_age;
  return http;
}

}  // namespace

HttpPort::HttpPort(std::unique_ptr<ListenAddress> address,
                   const ListenAddress& grpc_address,
                   const DaemonOptions& options, const ServerTls& tls,
                   Services& services, web::OpenPages pages)
    : address_(std::move(address)),
      exposure_{.grpc = {grpc_address.host(), grpc_address.is_local()},
                .http = {address_->host(), address_->is_local()},
                .has_tls = !options.tls.cert.empty(),
                .checks_callers = !options.token_file.empty() ||
                                  !options.tls.client_ca.empty(),
                .is_off = !options.has_http_api,
                .hosts = options.http_hosts},
      // At least two, so that one large body holds up no small one.
      exchanges_(services, std::max<int64_t>(options.service.thread_count, 2)),
      server_(address_->sockets(),
              web::MakeSite(services, exchanges_, exposure_, std::move(pages)),
              HttpOptions(options, tls)) {}

HttpPort::~HttpPort() { exchanges_.Drain(absl::Now()); }

}  // namespace tileplan
