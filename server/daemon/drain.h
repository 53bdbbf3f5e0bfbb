#ifndef TILEPLAN_SERVER_DAEMON_DRAIN_H_
#define TILEPLAN_SERVER_DAEMON_DRAIN_H_

#include "absl/time/time.h"
#include "server/rpc/transport/services.h"

namespace grpc {
class Server;
}  // namespace grpc

namespace tileplan {

// Stops listening, tells clients to go elsewhere, and waits for the calls that
// were accepted. Returns false if `timeout` passed, and some were cancelled.
bool Drain(grpc::Server& server, Services& services, absl::Duration timeout);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_DRAIN_H_
