#include "server/rpc/transport/dispatcher.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "grpc/grpc.h"
#include "server/base/error.h"
#include "server/rpc/convert/errors.h"
#include "server/rpc/handlers/methods.h"
#include "server/rpc/wire.h"

namespace tileplan {
namespace {

// Replies that nobody reads may take this, or two of the largest.
constexpr int64_t kOutboxBytes = 48 << 20;
// A few small replies are spared the outbox, which costs more than they do.
constexpr int64_t kMaxUnlistedReplies = 256;
constexpr size_t kMaxUnlistedReplyBytes = 32 << 10;

// However many callers get an answer, it is in memory once. `token` is held for
// as long as gRPC has the bytes.
grpc::ByteBuffer BufferOver(const std::shared_ptr<const Broker::Answer>& answer,
                            const std::shared_ptr<const void>& token) {
  using Owner = std::pair<std::shared_ptr<const Broker::Answer>,
                          std::shared_ptr<const void>>;
  const std::string& bytes = **answer;
  const grpc::Slice slice(
      const_cast<char*>(bytes.data()), bytes.size(),
      [](void* owner) { delete static_cast<Owner*>(owner); },
      new Owner(answer, token));
  return {&slice, 1};
}

// Unlike TryCancel, it is safe after the call has ended, and tells the client
// to try again.
std::function<void()> DropperOf(grpc::CallbackServerContext& context) {
  grpc_call_ref(context.c_call());
  return
      [call = std::shared_ptr<grpc_call>(context.c_call(), grpc_call_unref)] {
        grpc_call_cancel_with_status(call.get(), GRPC_STATUS_UNAVAILABLE,
                                     "the reply was not read in time", nullptr);
      };
}

// Also puts the error in the call's trailer.
grpc::Status ToGrpcStatus(const absl::Status& status,
                          grpc::CallbackServerContext& context) {
  if (status.ok()) return grpc::Status::OK;
  v1::Error error;
  ToProto(status, error);
  context.AddTrailingMetadata(kErrorTrailer, error.SerializeAsString());
  return {static_cast<grpc::StatusCode>(error.code()), error.message()};
}

absl::string_view AuthorizationOf(const grpc::CallbackServerContext& context) {
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

}  // namespace

struct Dispatcher::Exchange {
  // The reactor, and this with it, may be gone once it returns.
  void Finish(const Broker::Reply& reply, grpc::ServerUnaryReactor& reactor,
              const std::shared_ptr<const void>& token = nullptr) const {
    const absl::Status& status = reply.answer->status();
    if (status.ok()) response = BufferOver(reply.answer, token);
    if (options.observe) {
      // gRPC tells a server only that the call is over, and not why.
      const bool is_late =
          absl::IsCancelled(status) &&
          context.deadline() <= std::chrono::system_clock::now();
      options.observe(
          {method,
           is_late ? absl::StatusCode::kDeadlineExceeded : status.code(),
           status.ok() ? "" : ReasonOf(status), reply.source,
           std::chrono::steady_clock::now() - start});
    }
    reactor.Finish(ToGrpcStatus(status, context));
  }

  const ServiceOptions& options;
  size_t method;
  grpc::CallbackServerContext& context;
  grpc::ByteBuffer& response;
  std::chrono::steady_clock::time_point start =
      std::chrono::steady_clock::now();
};

// Unlike gRPC's default reactor it hears of cancelling and of the end, at the
// cost of a hand-off between threads.
class Dispatcher::Reactor final : public grpc::ServerUnaryReactor {
 public:
  Reactor(const Exchange& exchange, Outbox& outbox, Broker::Ticket ticket)
      : exchange_(exchange), outbox_(outbox), ticket_(std::move(ticket)) {
    ticket_->Then([this](const Broker::Reply& reply) { Send(reply); });
  }
  Reactor(const Exchange& exchange, Outbox& outbox, const Broker::Reply& reply)
      : exchange_(exchange), outbox_(outbox) {
    Send(reply);
  }

  void OnCancel() override {
    if (ticket_) ticket_->Cancel();
  }
  void OnDone() override {
    outbox_.Remove(number_);
    delete this;
  }

 private:
  void Send(const Broker::Reply& reply) {
    if (reply.answer->ok())
      number_ = outbox_.Add(reply.answer.get(), std::ssize(**reply.answer),
                            Outbox::Clock::now(), DropperOf(exchange_.context));
    exchange_.Finish(reply, *this);
  }

  const Exchange exchange_;
  Outbox& outbox_;
  const std::optional<Broker::Ticket> ticket_;
  int64_t number_ = 0;
};

Dispatcher::Dispatcher(DeviceCatalog& devices, ServiceOptions options)
    : devices_(devices),
      options_(std::move(options)),
      outbox_(std::max(kOutboxBytes, 2 * options_.limits.max_reply_bytes)),
      broker_(options_, options_.limits.max_work_units,
              [&devices](std::function<void()> then) {
                devices.AfterProbe(std::move(then));
              }) {
  SetModels(std::make_shared<Models>());
}

std::string Dispatcher::SetModels(std::shared_ptr<Models> models) {
  auto edition = std::make_shared<const Edition>(std::move(models));
  std::string fingerprint = edition->fingerprint;
  const std::lock_guard lock(mutex_);
  edition_.swap(edition);
  return fingerprint;
}

std::shared_ptr<const Edition> Dispatcher::edition() const {
  const std::lock_guard lock(mutex_);
  return edition_;
}

grpc::ServerUnaryReactor* Dispatcher::Dispatch(
    size_t method, grpc::CallbackServerContext& context,
    grpc::ByteBuffer& request, grpc::ByteBuffer& response) {
  const Exchange exchange = {options_, method, context, response};
  auto outcome = Ask(method, context, request);
  if (auto* ticket = std::get_if<Broker::Ticket>(&outcome))
    return new Reactor(exchange, outbox_, std::move(*ticket));
  const Broker::Reply& reply = std::get<Broker::Reply>(outcome);
  if (reply.answer->ok() && ((*reply.answer)->size() > kMaxUnlistedReplyBytes ||
                             unlisted_.use_count() > kMaxUnlistedReplies))
    return new Reactor(exchange, outbox_, reply);
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  exchange.Finish(reply, *reactor, unlisted_);
  return reactor;
}

std::function<void()> Dispatcher::Dispatch(
    size_t method, absl::string_view request,
    std::function<void(const Services::Answer&)> deliver) {
  const auto finish = [this, method, deliver = std::move(deliver),
                       start = std::chrono::steady_clock::now()](
                          const Broker::Reply& reply) {
    const absl::Status& status = reply.answer->status();
    if (options_.observe)
      options_.observe({method, status.code(), ReasonOf(status), reply.source,
                        std::chrono::steady_clock::now() - start});
    deliver(reply.answer);
  };
  const absl::Status size =
      AllMethods()[method].CheckSize(options_.limits, request.size());
  auto outcome = size.ok()
                     ? Ask(method, request.size(),
                           [&](std::string& question) {
                             absl::StrAppend(&question, request);
                           })
                     : Broker::Reply{std::make_shared<Broker::Answer>(size)};
  if (auto* ticket = std::get_if<Broker::Ticket>(&outcome)) {
    ticket->Then(finish);
    return [ticket = std::move(*ticket)] { ticket.Cancel(); };
  }
  finish(std::get<Broker::Reply>(outcome));
  return [] {};
}

ServingLoad Dispatcher::load() const {
  ServingLoad load = broker_.load();
  load.unsent_bytes = outbox_.bytes();
  load.dropped_replies = outbox_.dropped_count();
  return load;
}

std::variant<Broker::Reply, Broker::Ticket> Dispatcher::Ask(
    size_t method, const grpc::CallbackServerContext& context,
    grpc::ByteBuffer& request) {
  absl::Status refusal = options_.authorize
                             ? options_.authorize(AuthorizationOf(context))
                             : absl::OkStatus();
  refusal.Update(
      AllMethods()[method].CheckSize(options_.limits, request.Length()));
  std::vector<grpc::Slice> slices;
  if (refusal.ok() && !request.Dump(&slices).ok()) {
    refusal = CallError(Reason::kInvalidField,
                        "the call has no request that can be read");
  }
  if (!refusal.ok()) {
    request.Clear();
    return Broker::Reply{std::make_shared<Broker::Answer>(refusal)};
  }

  return Ask(method, request.Length(), [&](std::string& question) {
    for (const grpc::Slice& slice : slices)
      question.append(reinterpret_cast<const char*>(slice.begin()),
                      slice.size());
    request.Clear();  // A thousand waiting callers need not keep a copy each.
  });
}

std::variant<Broker::Reply, Broker::Ticket> Dispatcher::Ask(
    size_t method, size_t request_bytes,
    absl::FunctionRef<void(std::string&)> append) {
  // The question is all that its answer depends on.
  std::shared_ptr<const Edition> edition = this->edition();
  std::string question = absl::StrCat(edition->fingerprint, method, ":");
  const size_t start = question.size();
  question.reserve(start + request_bytes);
  append(question);

  return broker_.Ask(
      std::move(question), [this, method, start, edition = std::move(edition)](
                               absl::string_view text, WorkBudget& budget) {
        Call call = {devices_, *edition->models, options_.limits,
                     edition->fingerprint, budget};
        return AllMethods()[method].answer(call, text.substr(start));
      });
}

}  // namespace tileplan
