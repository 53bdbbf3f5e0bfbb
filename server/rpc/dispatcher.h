// What every call goes through on its way to a handler.

#ifndef TILEPLAN_SERVER_RPC_DISPATCHER_H_
#define TILEPLAN_SERVER_RPC_DISPATCHER_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <thread>

#include "absl/strings/str_cat.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/server_callback.h"
#include "server/base/digest.h"
#include "server/base/error.h"
#include "server/gemm/models/models.h"
#include "server/rpc/build_info.h"
#include "server/rpc/errors.h"
#include "server/rpc/handlers.h"
#include "server/rpc/limits.h"
#include "server/rpc/unknown_fields.h"
#include "server/rpc/wire.h"
#include "server/serving/worker_pool.h"

namespace tileplan {

// gRPC's few threads must never be kept long, yet most calls cost less than
// handing them to another thread would. So a call first runs in place on a
// small budget, and only if that runs out does it start again on the pool.
class Dispatcher {
 public:
  explicit Dispatcher(DeviceCatalog& devices) : devices_(devices) {
    SetModels(std::make_shared<Models>());
  }

  // Calls in flight keep the models that they began with. Returns the new
  // fingerprint.
  std::string SetModels(std::shared_ptr<Models> models) {
    const std::string fingerprint =
        models->digest().empty() ? kFingerprint
                                 : Sha256(kFingerprint + models->digest())
                                       .substr(0, std::strlen(kFingerprint));
    edition_ = std::make_shared<const Edition>(
        Edition{std::move(models), fingerprint});
    return fingerprint;
  }

  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* Dispatch(grpc::CallbackServerContext* context,
                                     const Request* request,
                                     Response* response) {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    Start(Exchange<Request, Response>{context, reactor, request, response},
          /*may_wait_for_probe=*/true);
    return reactor;
  }

 private:
  struct Edition {
    std::shared_ptr<Models> models;
    std::string fingerprint;
  };

  template <typename Request, typename Response>
  struct Exchange {
    grpc::CallbackServerContext* context;
    grpc::ServerUnaryReactor* reactor;
    const Request* request;
    Response* response;

    void Finish(const absl::Status& status) const {
      reactor->Finish(ToGrpcStatus(status, *context));
    }
  };

  template <typename Request, typename Response>
  void Start(const Exchange<Request, Response>& exchange,
             bool may_wait_for_probe) {
    const std::shared_ptr<const Edition> edition = edition_;
    Call call = {devices_, *edition->models, WorkBudget(kInPlaceWorkUnits)};
    absl::Status status =
        Run(call, edition->fingerprint, *exchange.request, *exchange.response);
    if (may_wait_for_probe && HasReason(status, Reason::kProbePending)) {
      devices_.AfterProbe([this, exchange] { Start(exchange, false); });
      return;
    }
    if (call.budget.exceeded()) {
      status = pool_.Submit([this, exchange, edition] {
        const auto abandoned = [&] { return exchange.context->IsCancelled(); };
        Call costly = {devices_, *edition->models,
                       WorkBudget(kMaxWorkUnits, abandoned)};
        exchange.Finish(Run(costly, edition->fingerprint, *exchange.request,
                            *exchange.response));
      });
      if (status.ok()) return;
    }
    exchange.Finish(status);
  }

  // A batch of 200 over `pow2` fits.
  static constexpr int64_t kInPlaceWorkUnits = 1 << 16;
  static constexpr size_t kMaxWaitingCalls = 1024;

  template <typename Request, typename Response>
  static absl::Status Run(Call& call, const std::string& fingerprint,
                          const Request& request, Response& response) {
    response.Clear();
    TILEPLAN_RETURN_IF_ERROR(call.budget.Spend(
        static_cast<int64_t>(request.ByteSizeLong()), "reading the request"));
    TILEPLAN_RETURN_IF_ERROR(CheckNothingUnknown(request));
    if constexpr (requires { request.expected_fingerprint(); }) {
      TILEPLAN_RETURN_IF_ERROR(
          CheckFingerprint(request.expected_fingerprint(), fingerprint));
    }
    if constexpr (requires { response.fingerprint(); }) {
      response.set_fingerprint(fingerprint);
    }
    return Handle(call, request, response);
  }

  static absl::Status CheckFingerprint(absl::string_view expected,
                                       absl::string_view ours) {
    if (expected.empty() || expected == ours) return absl::OkStatus();
    return FieldError(
        Reason::kFingerprintMismatch, "expected_fingerprint",
        absl::StrCat("is ", Quoted(expected), ", but this server's is ",
                     Quoted(ours),
                     "; call a matching server, or leave it unset"));
  }

  // Also puts the error in the call's trailer.
  static grpc::Status ToGrpcStatus(const absl::Status& status,
                                   grpc::CallbackServerContext& context) {
    if (status.ok()) return grpc::Status::OK;
    v1::Error error;
    ToProto(status, error);
    context.AddTrailingMetadata(kErrorTrailer, error.SerializeAsString());
    return {static_cast<grpc::StatusCode>(error.code()), error.message()};
  }

  DeviceCatalog& devices_;
  std::atomic<std::shared_ptr<const Edition>> edition_;
  WorkerPool pool_{std::max(std::thread::hardware_concurrency(), 2U),
                   kMaxWaitingCalls};
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_DISPATCHER_H_
