#include "server/web/exchanges.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.h"
#include "server/base/error.h"
#include "server/report/format.h"
#include "server/rpc/handlers/methods.h"
#include "server/web/errors.h"
#include "server/web/files.h"
#include "server/web/request_json.h"

namespace tileplan::web {
namespace {

namespace pb = google::protobuf;

std::unique_ptr<pb::Message> NewMessage(size_t method,
                                        absl::string_view suffix) {
  const pb::Descriptor* type =
      pb::DescriptorPool::generated_pool()->FindMessageTypeByName(
          absl::StrCat("tileplan.v1.", AllMethods()[method].name, suffix));
  return std::unique_ptr<pb::Message>(
      pb::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

absl::Status Stopping() {
  return CallError(Reason::kOverloaded,
                   "the server is stopping; try again, or try another");
}

http::Response Rendered(const Order& order, const pb::Message* request,
                        const std::string& answer) {
  const auto response = NewMessage(order.method, "Response");
  (void)response->ParseFromString(answer);  // We serialised it ourselves.
  if (order.view == nullptr)
    return {200, kJsonType, report::ToJson(*response) + "\n"};
  return {200, kHtmlType, order.view(order.model, *request, *response)};
}

}  // namespace

struct Exchanges::Exchange {
  Order order;
  std::string body;
  http::Call::Done done;
  std::unique_ptr<pb::Message> request;  // Kept only for a view.
  // The mutex guards these two.
  bool is_given_up = false;
  std::function<void()> cancel;
};

std::function<void()> Exchanges::Start(Order order, std::string body,
                                       http::Call::Done done) {
  const auto exchange = std::make_shared<Exchange>(
      Exchange{std::move(order), std::move(body), std::move(done)});
  const std::lock_guard lock(mutex_);
  if (is_closed_) {
    exchange->done(Refusal(Stopping()));
    return [] {};
  }
  open_.insert(exchange);
  pool_.Submit([this, exchange] { Ask(exchange); });
  return [this, weak = std::weak_ptr(exchange)] {
    if (const Handle alive = weak.lock()) GiveUp(alive);
  };
}

void Exchanges::Ask(const Handle& exchange) {
  const size_t method = exchange->order.method;
  std::unique_lock lock(mutex_);
  const bool is_wanted = !exchange->is_given_up;
  lock.unlock();
  auto request = NewMessage(method, "Request");
  const absl::Status status =
      is_wanted ? ParseRequestJson(std::exchange(exchange->body, {}),
                                   services_.limits(), *request)
                : absl::CancelledError("the caller has gone");
  if (!status.ok()) {
    services_.CountRefusal(method, status);
    return Finish(exchange, status);
  }
  // These are the bytes that a gRPC client would send, so both share the cache.
  const std::string bytes = request->SerializeAsString();
  if (exchange->order.view != nullptr) exchange->request = std::move(request);
  auto cancel = services_.Ask(
      method, bytes, [this, exchange](const Services::Answer& answer) {
        pool_.Submit([this, exchange, answer] { Finish(exchange, *answer); });
      });
  lock.lock();
  exchange->cancel = std::move(cancel);
  if (!exchange->is_given_up) return;
  lock.unlock();
  GiveUp(exchange);
}

void Exchanges::GiveUp(const Handle& exchange) {
  std::unique_lock lock(mutex_);
  exchange->is_given_up = true;
  const std::function<void()> cancel = std::exchange(exchange->cancel, nullptr);
  lock.unlock();
  if (cancel) cancel();
}

void Exchanges::Finish(const Handle& exchange,
                       const absl::StatusOr<std::string>& answer) {
  http::Response response =
      answer.ok() ? Rendered(exchange->order, exchange->request.get(), *answer)
                  : Refusal(answer.status());
  const std::lock_guard lock(mutex_);
  if (is_closed_ && absl::IsCancelled(answer.status()))
    response = Refusal(Stopping());
  std::exchange(exchange->done, nullptr)(std::move(response));
  open_.erase(exchange);
  finished_.notify_all();
}

void Exchanges::Close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
}

bool Exchanges::Drain(absl::Time deadline) {
  Close();
  const auto is_idle = [this] { return open_.empty(); };
  std::unique_lock lock(mutex_);
  if (finished_.wait_until(lock, absl::ToChronoTime(deadline), is_idle))
    return true;
  const std::set<Handle> left = open_;
  lock.unlock();
  for (const Handle& exchange : left) GiveUp(exchange);
  lock.lock();
  finished_.wait(lock, is_idle);
  return false;
}

}  // namespace tileplan::web
