// The command's way to the service: a server, or the same code in this process.

#ifndef TILEPLAN_CLIENT_CLI_CONNECTION_H_
#define TILEPLAN_CLIENT_CLI_CONNECTION_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/commands.h"
#include "google/protobuf/message.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace tileplan::cli {

class Connection {
 public:
  explicit Connection(const CommonFlags& flags);
  ~Connection();

  // `method` is "package.Service/Method". Not getting an answer in time is
  // UNAVAILABLE; a refusal keeps its code.
  template <typename Response>
  absl::StatusOr<Response> Call(const std::string& method,
                                const google::protobuf::Message& request) {
    Response response;
    const absl::Status status = Invoke("/" + method, request, response);
    if (!status.ok()) return status;
    return response;
  }

 private:
  struct LocalServer;

  absl::Status Invoke(const std::string& path,
                      const google::protobuf::Message& request,
                      google::protobuf::Message& response);

  CommonFlags flags_;
  std::unique_ptr<LocalServer> local_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_CONNECTION_H_
