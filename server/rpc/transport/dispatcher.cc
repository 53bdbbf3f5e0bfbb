#include "server/rpc/transport/dispatcher.h"

#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/base/digest.h"
#include "server/base/error.h"
#include "server/rpc/build_info.h"
#include "server/rpc/convert/errors.h"
#include "server/rpc/handlers/methods.h"
#include "server/rpc/wire.h"

namespace tileplan {
namespace {

// However many callers get an answer, it is in memory once.
grpc::ByteBuffer BufferOver(
    const std::shared_ptr<const Broker::Answer>& answer) {
  using Owner = std::shared_ptr<const Broker::Answer>;
  const std::string& bytes = **answer;
  const grpc::Slice slice(
      const_cast<char*>(bytes.data()), bytes.size(),
      [](void* owner) { delete static_cast<Owner*>(owner); },
      new Owner(answer));
  return {&slice, 1};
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
  void Finish(const Broker::Reply& reply,
              grpc::ServerUnaryReactor& reactor) const {
    const absl::Status& status = reply.answer->status();
    if (status.ok()) response = BufferOver(reply.answer);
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

// Unlike gRPC's default reactor it hears of cancelling, at the cost of a
// hand-off between threads.
class Dispatcher::WaitingReactor final : public grpc::ServerUnaryReactor {
 public:
  WaitingReactor(const Exchange& exchange, Broker::Ticket ticket)
      : exchange_(exchange), ticket_(std::move(ticket)) {
    ticket_.Then(
        [this](const Broker::Reply& reply) { exchange_.Finish(reply, *this); });
  }

  void OnCancel() override { ticket_.Cancel(); }
  void OnDone() override { delete this; }

 private:
  const Exchange exchange_;
  const Broker::Ticket ticket_;
};

Dispatcher::Dispatcher(DeviceCatalog& devices, ServiceOptions options)
    : devices_(devices),
      options_(std::move(options)),
      broker_(options_, options_.limits.max_work_units,
              [&devices](std::function<void()> then) {
                devices.AfterProbe(std::move(then));
              }) {
  SetModels(std::make_shared<Models>());
}

std::string Dispatcher::SetModels(std::shared_ptr<Models> models) {
  std::string fingerprint = kFingerprint;
  if (!models->digest().empty())
    fingerprint =
        Sha256(fingerprint + models->digest()).substr(0, fingerprint.size());
  auto edition =
      std::make_shared<const Edition>(Edition{std::move(models), fingerprint});
  const std::lock_guard lock(mutex_);
  edition_.swap(edition);
  return fingerprint;
}

std::shared_ptr<const Dispatcher::Edition> Dispatcher::edition() const {
  const std::lock_guard lock(mutex_);
  return edition_;
}

grpc::ServerUnaryReactor* Dispatcher::Dispatch(
    size_t method, grpc::CallbackServerContext& context,
    grpc::ByteBuffer& request, grpc::ByteBuffer& response) {
  const Exchange exchange = {options_, method, context, response};
  auto outcome = Ask(method, context, request);
  if (auto* ticket = std::get_if<Broker::Ticket>(&outcome))
    return new WaitingReactor(exchange, std::move(*ticket));
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  exchange.Finish(std::get<Broker::Reply>(outcome), *reactor);
  return reactor;
}

std::variant<Broker::Reply, Broker::Ticket> Dispatcher::Ask(
    size_t method, const grpc::CallbackServerContext& context,
    grpc::ByteBuffer& request) {
  absl::Status refusal = options_.authorize
                             ? options_.authorize(AuthorizationOf(context))
                             : absl::OkStatus();
  std::vector<grpc::Slice> slices;
  if (refusal.ok() && !request.Dump(&slices).ok()) {
    refusal = CallError(Reason::kInvalidField,
                        "the call has no request that can be read");
  }
  if (!refusal.ok())
    return Broker::Reply{std::make_shared<Broker::Answer>(refusal)};

  // The question is all that its answer depends on.
  std::shared_ptr<const Edition> edition = this->edition();
  std::string question = absl::StrCat(edition->fingerprint, method, ":");
  const size_t start = question.size();
  question.reserve(start + request.Length());
  for (const grpc::Slice& slice : slices)
    question.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  request.Clear();  // A thousand waiting callers need not keep a copy each.

  return broker_.Ask(
      std::move(question), [this, method, start, edition = std::move(edition)](
                               absl::string_view text, WorkBudget& budget) {
        Call call = {devices_, *edition->models, options_.limits,
                     edition->fingerprint, budget};
        return AllMethods()[method].answer(call, text.substr(start));
      });
}

}  // namespace tileplan
