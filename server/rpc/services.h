// tileplan's gRPC services, for the daemon and for the command's own process.

#ifndef TILEPLAN_SERVER_RPC_SERVICES_H_
#define TILEPLAN_SERVER_RPC_SERVICES_H_

#include <memory>
#include <string>
#include <vector>

#include "server/gemm/models/models.h"
#include "server/hardware/catalog.h"

namespace grpc {
class ServerBuilder;
}  // namespace grpc

namespace tileplan {

// Must outlive the server that it is added to, as `devices` must outlive it.
class Services {
 public:
  explicit Services(DeviceCatalog& devices);
  ~Services();

  // Registers every service, and sets the limits on message sizes.
  void AddTo(grpc::ServerBuilder& builder);

  // Thread-safe, and no call fails for it. Returns the new fingerprint.
  std::string SetModels(std::shared_ptr<Models> models);

  // Their full names, such as "tileplan.v1.KernelService".
  static std::vector<std::string> Names();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_SERVICES_H_
