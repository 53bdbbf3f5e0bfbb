// What every call goes through on its way to a handler.

#ifndef TILEPLAN_SERVER_RPC_DISPATCHER_H_
#define TILEPLAN_SERVER_RPC_DISPATCHER_H_

#include <algorithm>
#include <cstdint>
#include <thread>

#include "absl/strings/str_cat.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/server_callback.h"
#include "server/base/error.h"
#include "server/gemm/origami/model.h"
#include "server/rpc/build_info.h"
#include "server/rpc/errors.h"
#include "server/rpc/handlers.h"
#include "server/rpc/limits.h"
#include "server/rpc/unknown_fields.h"
#include "server/serving/worker_pool.h"

namespace tileplan {

// gRPC's few threads must never be kept long, yet most calls cost less than
// handing them to another thread would. So a call first runs in place on a
// small budget, and only if that runs out does it start again on the pool.
class Dispatcher {
 public:
  explicit Dispatcher(DeviceCatalog& devices) : devices_(devices) {}

  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* Dispatch(grpc::CallbackServerContext* context,
                                     const Request* request,
                                     Response* response) {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    // A handler may wait for the probe, which it must not do here.
    if (devices_.ready()) {
      Call call = {devices_, origami_, WorkBudget(kInPlaceWorkUnits)};
      const absl::Status status = Run(call, *request, *response);
      if (!call.budget.exceeded()) {
        reactor->Finish(ToGrpcStatus(status, *context));
        return reactor;
      }
      response->Clear();
    }
    const absl::Status accepted = pool_.Submit([=, this] {
      Call call = {devices_, origami_, WorkBudget(kMaxWorkUnits)};
      reactor->Finish(
          context->IsCancelled()
              ? grpc::Status::CANCELLED
              : ToGrpcStatus(Run(call, *request, *response), *context));
    });
    if (!accepted.ok()) reactor->Finish(ToGrpcStatus(accepted, *context));
    return reactor;
  }

 private:
  // A few milliseconds at worst; a batch of 200 over `pow2` fits.
  static constexpr int64_t kInPlaceWorkUnits = 1 << 16;
  static constexpr size_t kMaxWaitingCalls = 1024;

  template <typename Request, typename Response>
  static absl::Status Run(Call& call, const Request& request,
                          Response& response) {
    TILEPLAN_RETURN_IF_ERROR(CheckNothingUnknown(request));
    if constexpr (requires { request.expected_fingerprint(); }) {
      TILEPLAN_RETURN_IF_ERROR(
          CheckFingerprint(request.expected_fingerprint()));
    }
    if constexpr (requires { response.fingerprint(); }) {
      response.set_fingerprint(kFingerprint);
    }
    return Handle(call, request, response);
  }

  static absl::Status CheckFingerprint(absl::string_view expected) {
    if (expected.empty() || expected == kFingerprint) return absl::OkStatus();
    return FieldError(
        Reason::kFingerprintMismatch, "expected_fingerprint",
        absl::StrCat("is ", Quoted(expected), ", but this server's is ",
                     Quoted(kFingerprint),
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
  origami::Model origami_;
  WorkerPool pool_{std::max(std::thread::hardware_concurrency(), 2U),
                   kMaxWaitingCalls};
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_DISPATCHER_H_
