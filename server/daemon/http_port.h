// The HTTP port: probes, scrapes, the JSON routes and the page.

#ifndef TILEPLAN_SERVER_DAEMON_HTTP_PORT_H_
#define TILEPLAN_SERVER_DAEMON_HTTP_PORT_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "server/daemon/daemon.h"
#include "server/daemon/listener.h"
#include "server/http/server.h"
#include "server/web/routes.h"

namespace tileplan {

// All that it is given must outlive it.
class HttpPort {
 public:
  // `address` is listening.
  HttpPort(std::unique_ptr<ListenAddress> address,
           const ListenAddress& grpc_address, const DaemonOptions& options,
           const ServerTls& tls, Services& services, web::OpenPages pages);
  ~HttpPort();

  const ListenAddress& address() const { return *address_; }
  web::Exchanges& exchanges() { return exchanges_; }

  // Why the JSON routes and the page are closed, if they are.
  absl::Status CheckOpen() const { return web::CheckOpen(exposure_); }

 private:
  const std::unique_ptr<ListenAddress> address_;
  const web::Exposure exposure_;
  web::Exchanges exchanges_;
  http::Server server_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_HTTP_PORT_H_
