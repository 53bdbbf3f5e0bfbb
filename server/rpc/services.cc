#include "server/rpc/services.h"

#include "grpcpp/server_builder.h"
#include "server/rpc/dispatcher.h"
#include "tileplan/v1/device.grpc.pb.h"
#include "tileplan/v1/kernel.grpc.pb.h"
#include "tileplan/v1/layout.grpc.pb.h"

// Sends the RPC `Method` to the Handle overload for its request.
#define TILEPLAN_RPC(Method)                                                  \
  grpc::ServerUnaryReactor* Method(grpc::CallbackServerContext* context,      \
                                   const v1::Method##Request* request,        \
                                   v1::Method##Response* response) override { \
    return dispatcher_.Dispatch(context, request, response);                  \
  }

namespace tileplan {

template <typename Generated>
class Dispatching : public Generated::CallbackService {
 public:
  explicit Dispatching(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

 protected:
  Dispatcher& dispatcher_;
};

struct DeviceService final : Dispatching<v1::DeviceService> {
  using Dispatching::Dispatching;
  TILEPLAN_RPC(GetServerInfo)
  TILEPLAN_RPC(ListDevices)
};

struct KernelService final : Dispatching<v1::KernelService> {
  using Dispatching::Dispatching;
  TILEPLAN_RPC(SelectKernels)
  TILEPLAN_RPC(PlanSchedules)
  TILEPLAN_RPC(PlanKernelTable)
  TILEPLAN_RPC(PlanShardedGemm)
};

struct LayoutService final : Dispatching<v1::LayoutService> {
  using Dispatching::Dispatching;
  TILEPLAN_RPC(PlanShards)
  TILEPLAN_RPC(PlanCompose)
  TILEPLAN_RPC(PlanPadding)
  TILEPLAN_RPC(PlanVocab)
  TILEPLAN_RPC(PlanCoreRange)
  TILEPLAN_RPC(PlanTenstorrentMatmul)
};

struct Services::Parts {
  explicit Parts(DeviceCatalog& devices) : dispatcher(devices) {}

  Dispatcher dispatcher;
  DeviceService device{dispatcher};
  KernelService kernel{dispatcher};
  LayoutService layout{dispatcher};
};

Services::Services(DeviceCatalog& devices)
    : parts_(std::make_unique<Parts>(devices)) {}

Services::~Services() = default;

void Services::AddTo(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.SetMaxSendMessageSize(kMaxReplyBytes);
  builder.RegisterService(&parts_->device);
  builder.RegisterService(&parts_->kernel);
  builder.RegisterService(&parts_->layout);
}

std::string Services::SetModels(std::shared_ptr<Models> models) {
  return parts_->dispatcher.SetModels(std::move(models));
}

std::vector<std::string> Services::Names() {
  return {v1::DeviceService::service_full_name(),
          v1::KernelService::service_full_name(),
          v1::LayoutService::service_full_name()};
}

}  // namespace tileplan
