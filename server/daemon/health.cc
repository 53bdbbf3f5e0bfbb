#include "server/daemon/health.h"

#include <algorithm>
#include <utility>

namespace tileplan {

// One Watch stream, which owns itself. The service's mutex guards it.
class HealthService::Watcher final : public grpc::ServerWriteReactor<Response> {
 public:
  Watcher(HealthService& service, std::string name)
      : service_(service), name_(std::move(name)) {}

  // Sends the status if it has changed, or ends the stream if it is time.
  void Advance() {
    if (writing_ || finished_) return;
    const Response::ServingStatus status = service_.StatusOf(name_);
    if (!broken_ && status != sent_.status()) {
      sent_.set_status(status);
      writing_ = true;
      StartWrite(&sent_);
    } else if (broken_ || service_.watches_ended_) {
      finished_ = true;
      Finish({grpc::UNAVAILABLE, "the server is stopping"});
    }
  }

 private:
  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(service_.mutex_);
    writing_ = false;
    broken_ = broken_ || !ok;
    Advance();
  }

  void OnCancel() override {
    const std::lock_guard lock(service_.mutex_);
    broken_ = true;
    Advance();
  }

  void OnDone() override {
    {
      const std::lock_guard lock(service_.mutex_);
      service_.watchers_.erase(this);
    }
    delete this;
  }

  HealthService& service_;
  const std::string name_;
  Response sent_;
  bool writing_ = false;
  bool broken_ = false;
  bool finished_ = false;
};

HealthService::HealthService(std::vector<std::string> names)
    : names_(std::move(names)) {}

ServerState HealthService::state() const {
  const std::lock_guard lock(mutex_);
  return state_ == ServerState::kServing && !troubles_.empty()
             ? *troubles_.begin()
             : state_;
}

bool HealthService::SetState(ServerState state) {
  const std::lock_guard lock(mutex_);
  if (state_ == ServerState::kDraining) return false;
  state_ = state;
  for (Watcher* watcher : watchers_) watcher->Advance();
  return true;
}

bool HealthService::SetTrouble(ServerState trouble, bool has_it) {
  const std::lock_guard lock(mutex_);
  if (has_it ? !troubles_.insert(trouble).second
             : troubles_.erase(trouble) == 0)
    return false;
  for (Watcher* watcher : watchers_) watcher->Advance();
  return true;
}

void HealthService::EndWatches() {
  const std::lock_guard lock(mutex_);
  watches_ended_ = true;
  for (Watcher* watcher : watchers_) watcher->Advance();
}

HealthService::Response::ServingStatus HealthService::StatusOf(
    const std::string& name) const {
  // SERVICE_UNKNOWN, which Debian's copy of health.proto is too old to name.
  constexpr auto kServiceUnknown = static_cast<Response::ServingStatus>(3);
  if (!Knows(name)) return kServiceUnknown;
  return state_ == ServerState::kServing && troubles_.empty()
             ? Response::SERVING
             : Response::NOT_SERVING;
}

bool HealthService::Knows(const std::string& name) const {
  return name.empty() || std::ranges::count(names_, name) > 0;
}

grpc::ServerUnaryReactor* HealthService::Check(
    grpc::CallbackServerContext* context, const Request* request,
    Response* response) {
  {
    const std::lock_guard lock(mutex_);
    response->set_status(StatusOf(request->service()));
  }
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(Knows(request->service())
                      ? grpc::Status::OK
                      : grpc::Status(grpc::NOT_FOUND, "unknown service"));
  return reactor;
}

grpc::ServerWriteReactor<HealthService::Response>* HealthService::Watch(
    grpc::CallbackServerContext* /*context*/, const Request* request) {
  auto* watcher = new Watcher(*this, request->service());
  const std::lock_guard lock(mutex_);
  watchers_.insert(watcher);
  watcher->Advance();
  return watcher;
}

}  // namespace tileplan
