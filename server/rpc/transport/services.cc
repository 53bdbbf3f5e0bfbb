#include "server/rpc/transport/services.h"

#include <algorithm>
#include <tuple>

#include "grpcpp/server_builder.h"
#include "server/base/error.h"
#include "server/rpc/handlers/methods.h"
#include "server/rpc/transport/dispatcher.h"
#include "tileplan/v1/device.grpc.pb.h"
#include "tileplan/v1/kernel.grpc.pb.h"
#include "tileplan/v1/layout.grpc.pb.h"
#include "tileplan/v1/model.grpc.pb.h"
#include "tileplan/v1/serving.grpc.pb.h"

namespace tileplan {

// What the generated WithRawCallbackMethod classes do, for all of a service's
// methods at once.
template <typename Generated>
class RawService final : public Generated::Service {
 public:
  explicit RawService(Dispatcher& dispatcher) {
    const google::protobuf::ServiceDescriptor& service =
        *google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
            Generated::service_full_name());
    for (int i = 0; i < service.method_count(); ++i) {
      const auto found = std::ranges::find(
          AllMethods(), absl::string_view(service.method(i)->name()),
          &Method::name);
      if (found == AllMethods().end())
        continue;  // gRPC then answers UNIMPLEMENTED.
      const auto dispatch =
          [&dispatcher, method = found - AllMethods().begin()](
              grpc::CallbackServerContext* context,
              const grpc::ByteBuffer* request, grpc::ByteBuffer* response) {
            return dispatcher.Dispatch(method, *context,
                                       const_cast<grpc::ByteBuffer&>(*request),
                                       *response);
          };
      this->MarkMethodRawCallback(
          i,
          new grpc::internal::CallbackUnaryHandler<grpc::ByteBuffer,
                                                   grpc::ByteBuffer>(dispatch));
    }
  }
};

template <typename... Generated>
struct ServiceList {
  static std::vector<std::string> Names() {
    return {Generated::service_full_name()...};
  }

  static std::vector<std::shared_ptr<grpc::Service>> Make(
      Dispatcher& dispatcher) {
    return {std::make_shared<RawService<Generated>>(dispatcher)...};
  }
};

using AllServices =
    ServiceList<v1::DeviceService, v1::KernelService, v1::LayoutService,
                v1::ModelService, v1::SizingService>;

struct Services::Parts {
  Dispatcher dispatcher;
  std::vector<std::shared_ptr<grpc::Service>> services =
      AllServices::Make(dispatcher);
};

Services::Services(DeviceCatalog& devices, ServiceOptions options)
    : parts_(new Parts{{devices, std::move(options)}}) {}

Services::~Services() = default;

void Services::AddTo(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(
      std::max(limits().max_request_bytes, limits().max_model_request_bytes)));
  for (const auto& service : parts_->services)
    builder.RegisterService(service.get());
}

std::string Services::SetModels(std::shared_ptr<Models> models) {
  return parts_->dispatcher.SetModels(std::move(models));
}

ServingLoad Services::load() const { return parts_->dispatcher.load(); }

const Limits& Services::limits() const {
  return parts_->dispatcher.options().limits;
}

absl::Status Services::Authorize(absl::string_view authorization) const {
  const auto& authorize = parts_->dispatcher.options().authorize;
  return authorize ? authorize(authorization) : absl::OkStatus();
}

void Services::CountRefusal(size_t method, const absl::Status& refusal) const {
  if (const auto& observe = parts_->dispatcher.options().observe)
    observe({.method = method,
             .code = refusal.code(),
             .reason = ReasonOf(refusal)});
}

std::function<void()> Services::Ask(
    size_t method, absl::string_view request,
    std::function<void(const Answer&)> deliver) {
  return parts_->dispatcher.Dispatch(method, request, std::move(deliver));
}

bool Services::WaitUntilIdle(absl::Duration timeout) {
  return parts_->dispatcher.broker().WaitUntilIdle(
      absl::ToChronoNanoseconds(timeout));
}

std::vector<std::string> Services::Names() { return AllServices::Names(); }

std::vector<std::string> Services::Methods() {
  std::vector<std::string> names;
  for (const Method& method : AllMethods()) names.emplace_back(method.name);
  return names;
}

}  // namespace tileplan
