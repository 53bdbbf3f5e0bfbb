// tileplan's gRPC services, for the daemon and for the command's own process.

#ifndef TILEPLAN_SERVER_RPC_TRANSPORT_SERVICES_H_
#define TILEPLAN_SERVER_RPC_TRANSPORT_SERVICES_H_

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/gemm/models/models.h"
#include "server/hardware/catalog.h"
#include "server/rpc/limits.h"
#include "server/serving/options.h"

namespace grpc {
class ServerBuilder;
}  // namespace grpc

namespace tileplan {

struct FinishedCall {
  size_t method = 0;  // An index into Services::Methods.
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string reason;  // Empty unless it was refused.
  AnswerSource source = AnswerSource::kComputed;
  std::chrono::nanoseconds duration;
};

// The two functions are optional. They are called for every call, from many
// threads.
struct ServiceOptions : ServingOptions {
  Limits limits;
  // Takes the call's `authorization` metadata, and may refuse it.
  std::function<absl::Status(absl::string_view)> authorize;
  // Runs just before the answer is sent.
  std::function<void(const FinishedCall&)> observe;
};

// Must outlive the server that it is added to, as `devices` must outlive it.
class Services {
 public:
  explicit Services(DeviceCatalog& devices, ServiceOptions options = {});
  ~Services();

  // Registers every service, and sets the limits on message sizes.
  void AddTo(grpc::ServerBuilder& builder);

  // Thread-safe, and no call fails for it. Returns the new fingerprint.
  std::string SetModels(std::shared_ptr<Models> models);

  ServingLoad load() const;
  const Limits& limits() const;

  // These three are for a transport other than gRPC. `method` is an index into
  // Methods.

  absl::Status Authorize(absl::string_view authorization) const;

  // Counts a call that did not get as far as Ask.
  void CountRefusal(size_t method, const absl::Status& refusal) const;

  // `deliver` runs once, on any thread, and perhaps at once. Returns a function
  // that gives the call up, if it is still waiting.
  using Answer = std::shared_ptr<const absl::StatusOr<std::string>>;
  std::function<void()> Ask(size_t method, absl::string_view request,
                            std::function<void(const Answer&)> deliver);

  // Whether every accepted call was answered in time. The answers may still be
  // on their way out.
  bool WaitUntilIdle(absl::Duration timeout);

  // Their full names, such as "tileplan.v1.KernelService".
  static std::vector<std::string> Names();

  // Every RPC's own name, such as "SelectKernels".
  static std::vector<std::string> Methods();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_TRANSPORT_SERVICES_H_
