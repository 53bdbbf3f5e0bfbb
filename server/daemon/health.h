// The standard gRPC health service. gRPC's own says SERVING from the moment
// that it listens, and its Watch streams never end, which would hold up a
// drain.

#ifndef TILEPLAN_SERVER_DAEMON_HEALTH_H_
#define TILEPLAN_SERVER_DAEMON_HEALTH_H_

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "grpc/health/v1/health.grpc.pb.h"
#include "server/daemon/state.h"

namespace tileplan {

// Thread-safe.
class HealthService final : public grpc::health::v1::Health::CallbackService {
 public:
  // Answers alike for each of `names`, and for the empty name.
  explicit HealthService(std::vector<std::string> names);

  ServerState state() const;

  // Does nothing once draining, and then returns false.
  bool SetState(ServerState state);

  // While it has a trouble, that is its state in place of kServing. Returns
  // whether this changes anything.
  bool SetTrouble(ServerState trouble, bool has_it);

  // Ends every Watch, once it has sent the last status.
  void EndWatches();

 private:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;
  class Watcher;

  grpc::ServerUnaryReactor* Check(grpc::CallbackServerContext* context,
                                  const Request* request,
                                  Response* response) override;
  grpc::ServerWriteReactor<Response>* Watch(
      grpc::CallbackServerContext* context, const Request* request) override;

  bool Knows(const std::string& name) const;
  // Needs the mutex.
  Response::ServingStatus StatusOf(const std::string& name) const;

  const std::vector<std::string> names_;
  mutable std::mutex mutex_;
  ServerState state_ = ServerState::kStarting;
  std::set<ServerState> troubles_;
  bool watches_ended_ = false;
  std::set<Watcher*> watchers_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_HEALTH_H_
