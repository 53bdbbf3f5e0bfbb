// What every call goes through between its transport and the broker.

#ifndef TILEPLAN_SERVER_RPC_TRANSPORT_DISPATCHER_H_
#define TILEPLAN_SERVER_RPC_TRANSPORT_DISPATCHER_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/byte_buffer.h"
#include "grpcpp/support/server_callback.h"
#include "server/rpc/handlers/edition.h"
#include "server/rpc/transport/services.h"
#include "server/serving/broker.h"
#include "server/serving/outbox.h"

namespace tileplan {

// Works on bytes, so that a cached or shared answer needs no parsing at all.
class Dispatcher {
 public:
  Dispatcher(DeviceCatalog& devices, ServiceOptions options);

  // Calls in flight keep the models that they began with. Returns the new
  // fingerprint.
  std::string SetModels(std::shared_ptr<Models> models);

  // `method` is an index into AllMethods. Empties `request`.
  grpc::ServerUnaryReactor* Dispatch(size_t method,
                                     grpc::CallbackServerContext& context,
                                     grpc::ByteBuffer& request,
                                     grpc::ByteBuffer& response);

  // As Services::Ask.
  std::function<void()> Dispatch(
      size_t method, absl::string_view request,
      std::function<void(const Services::Answer&)> deliver);

  const ServiceOptions& options() const { return options_; }
  Broker& broker() { return broker_; }
  ServingLoad load() const;

 private:
  struct Exchange;
  class Reactor;

  std::shared_ptr<const Edition> edition() const;
  std::variant<Broker::Reply, Broker::Ticket> Ask(
      size_t method, const grpc::CallbackServerContext& context,
      grpc::ByteBuffer& request);
  // `append` adds the request's bytes to a string.
  std::variant<Broker::Reply, Broker::Ticket> Ask(
      size_t method, size_t request_bytes,
      absl::FunctionRef<void(std::string&)> append);

  DeviceCatalog& devices_;
  const ServiceOptions options_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Edition> edition_;
  Outbox outbox_;
  // Each reply that is on its way without being in the outbox holds a copy.
  const std::shared_ptr<const void> unlisted_ = std::make_shared<char>();
  Broker broker_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_RPC_TRANSPORT_DISPATCHER_H_
