#include "server/daemon/drain.h"

#include <thread>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "grpc/grpc.h"
#include "grpcpp/server.h"

namespace tileplan {

// gRPC's Shutdown alone would also wait, for up to 20 s, for each client to
// acknowledge the goodbye, which an idle Python client does not do.
bool Drain(grpc::Server& server, Services& services, absl::Duration timeout) {
  // For the last replies to leave, and for calls that crossed the goodbye.
  constexpr absl::Duration kLinger = absl::Seconds(1);

  const absl::Time deadline = absl::Now() + timeout;
  absl::Notification closed;
  const std::jthread closer([&] {
    server.Shutdown();
    closed.Notify();
  });
  bool finished = false;
  while (!finished && services.WaitUntilIdle(deadline - absl::Now())) {
    if (closed.WaitForNotificationWithTimeout(kLinger)) return true;
    finished = services.WaitUntilIdle(absl::ZeroDuration());
  }
  // Again and again, since Shutdown may not have begun, or a handshake ended.
  do {
    grpc_server_cancel_all_calls(server.c_server());
  } while (!closed.WaitForNotificationWithTimeout(kLinger));
  return finished;
}

}  // namespace tileplan
