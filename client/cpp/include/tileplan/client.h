// The C++ client. Requests and responses are the API's own messages, which
// tileplan/v1/*.proto document.
//
//   tileplan::Client client;
//   const auto table = client.PlanKernelTable(request);
//   if (table.ok()) Launch(*table->Lookup(token_count).config);

#ifndef TILEPLAN_CLIENT_H_
#define TILEPLAN_CLIENT_H_

#include <memory>

#include "absl/status/statusor.h"
#include "tileplan/client_options.h"
#include "tileplan/kernel_table.h"
#include "tileplan/v1/device.pb.h"
#include "tileplan/v1/error.pb.h"
#include "tileplan/v1/kernel.pb.h"
#include "tileplan/v1/layout.pb.h"
#include "tileplan/v1/model.pb.h"
#include "tileplan/v1/serving.pb.h"

namespace tileplan {

// Thread-safe, and connects on first use. gRPC's C++ library does not survive a
// fork, so a process that forks must make its clients afterwards.
//
// Plans are cached, and asked for again when the server's fingerprint or device
// changes. With no server, a cached plan is returned whatever its age;
// otherwise the call fails with UNAVAILABLE or DEADLINE_EXCEEDED, unless it can
// degrade.
//
// A request that names no device gets TILEPLAN_DEVICE, if that is set.
class Client {
 public:
  explicit Client(const ClientOptions& options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  // These three are never cached.
  absl::StatusOr<bool> IsServing();
  absl::StatusOr<v1::GetServerInfoResponse> GetServerInfo();
  absl::StatusOr<v1::ListDevicesResponse> ListDevices();

  // These two can degrade to those of the caller's candidates that can launch,
  // ordered by how near their tiles are to 128x128x64. Such an answer has no
  // fingerprint, times or schedule.
  absl::StatusOr<v1::SelectKernelsResponse> SelectKernels(
      v1::SelectKernelsRequest request);
  absl::StatusOr<KernelTable> PlanKernelTable(
      v1::PlanKernelTableRequest request);

  absl::StatusOr<v1::PlanSchedulesResponse> PlanSchedules(
      v1::PlanSchedulesRequest request);
  absl::StatusOr<v1::PlanShardedGemmResponse> PlanShardedGemm(
      v1::PlanShardedGemmRequest request);

  absl::StatusOr<v1::PlanShardsResponse> PlanShards(
      const v1::PlanShardsRequest& request);
  absl::StatusOr<v1::PlanComposeResponse> PlanCompose(
      const v1::PlanComposeRequest& request);
  absl::StatusOr<v1::PlanPaddingResponse> PlanPadding(
      const v1::PlanPaddingRequest& request);
  absl::StatusOr<v1::PlanVocabResponse> PlanVocab(
      const v1::PlanVocabRequest& request);
  absl::StatusOr<v1::PlanCoreRangeResponse> PlanCoreRange(
      const v1::PlanCoreRangeRequest& request);
  absl::StatusOr<v1::PlanTenstorrentMatmulResponse> PlanTenstorrentMatmul(
      const v1::PlanTenstorrentMatmulRequest& request);

  absl::StatusOr<v1::PlanModelResponse> PlanModel(v1::PlanModelRequest request);
  absl::StatusOr<v1::SearchLayoutsResponse> SearchLayouts(
      v1::SearchLayoutsRequest request);
  absl::StatusOr<v1::ExportConfigsResponse> ExportConfigs(
      v1::ExportConfigsRequest request);

  absl::StatusOr<v1::PredictServingResponse> PredictServing(
      v1::PredictServingRequest request);
  // Never cached.
  absl::StatusOr<v1::SizeDeploymentResponse> SizeDeployment(
      v1::SizeDeploymentRequest request);

 private:
  class State;
  std::unique_ptr<State> state_;
};

// The reason and the field of a failure from a Client. They are empty if the
// server did not give any.
v1::Error ErrorOf(const absl::Status& status);

}  // namespace tileplan

#endif  // TILEPLAN_CLIENT_H_
