#include "tileplan/client.h"

#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cpp/fallback.h"
#include "client/cpp/transport.h"
#include "grpc/health/v1/health.pb.h"
#include "server/base/error.h"
#include "server/base/lru_cache.h"
#include "server/rpc/wire.h"

namespace tileplan {
namespace {

using internal::Clock;
using internal::IsUnreachable;

constexpr char kServerInfoPath[] = "/tileplan.v1.DeviceService/GetServerInfo";

// With no items, it only looks the device up.
constexpr char kSchedulesPath[] = "/tileplan.v1.KernelService/PlanSchedules";

template <typename Response>
absl::StatusOr<Response> Parse(const absl::StatusOr<std::string>& reply) {
  TILEPLAN_RETURN_IF_ERROR(reply.status());
  Response response;
  if (response.ParseFromString(*reply)) return response;
  return absl::InternalError(
      absl::StrCat("the reply is not a ", response.GetTypeName()));
}

void FillDevice(v1::DeviceRef& device) {
  const char* name = std::getenv("TILEPLAN_DEVICE");
  if (device.device_case() == v1::DeviceRef::DEVICE_NOT_SET &&
      name != nullptr && *name != '\0') {
    device.set_name(name);
  }
}

// The name that the server must look up, which is empty for its default device.
// Nothing if the answer cannot depend on that.
template <typename Request>
std::optional<std::string> DeviceNameOf(const Request& request) {
  if constexpr (requires { request.selection(); }) {
    return DeviceNameOf(request.selection());
  } else if constexpr (requires { request.deployment(); }) {
    return DeviceNameOf(request.deployment());
  } else if constexpr (requires { request.device().has_custom(); }) {
    if (!request.device().has_custom()) return request.device().name();
  }
  return std::nullopt;
}

}  // namespace

class Client::State {
 public:
  explicit State(const ClientOptions& options)
      : options_(options), transport_(options), answers_(options.cache_bytes) {}

  internal::Transport& transport() { return transport_; }

  // `method` is "Service/Method".
  template <typename Response, typename Request>
  absl::StatusOr<Response> Plan(const char* method, const Request& request) {
    const std::pair key(absl::StrCat("/tileplan.v1.", method),
                        request.SerializeAsString());
    const std::optional<std::string> name = DeviceNameOf(request);
    std::shared_ptr<const Answer> cached = answers_.Find(key);
    // Another GPU's answer will not do even in an outage.
    if (cached && name && cached->device != CurrentDevice(*name))
      cached = nullptr;
    if (cached && cached->fingerprint == CurrentFingerprint())
      return Parse<Response>(cached->bytes);

    const absl::StatusOr<std::string> reply =
        transport_.Call(key.first, key.second);
    if (cached && IsUnreachable(reply.status()))
      return Parse<Response>(cached->bytes);
    TILEPLAN_ASSIGN_OR_RETURN(Response response, Parse<Response>(reply));
    NoteFingerprint(response.fingerprint());
    std::string device;
    if constexpr (requires { response.device().arch(); }) {
      if (name) device = NoteDevice(*name, response.device());
    }
    answers_.Insert(
        key,
        std::make_shared<Answer>(
            Answer{response.fingerprint(), device, *reply}),
        kEntryOverheadBytes + std::ssize(key.second) + std::ssize(*reply));
    return response;
  }

  template <typename Response, typename Request>
  absl::StatusOr<Response> Choose(const char* method, Request& request) {
    FillDevice(*request.mutable_selection()->mutable_device());
    absl::StatusOr<Response> response = Plan<Response>(method, request);
    // A caller that expects a fingerprint wants that server's answer, or none.
    const bool may_degrade = options_.degrade &&
                             !request.selection().candidates().empty() &&
                             request.expected_fingerprint().empty();
    if (!may_degrade || !IsUnreachable(response.status())) return response;
    return internal::Fallback(request,
                              LastSeen(request.selection().device().name()));
  }

  void NoteFingerprint(const std::string& fingerprint) {
    const std::lock_guard lock(mutex_);
    fingerprint_ = fingerprint;
    trusted_until_ = internal::FromNow(options_.refresh_interval);
  }

 private:
  struct Answer {
    std::string fingerprint;
    std::string device;  // Serialised. Empty unless the server looked it up.
    std::string bytes;
  };

  // What the server makes of one name.
  struct Sighting {
    std::string device;  // Empty if it refused.
    Clock::time_point trusted_until;
  };
  static constexpr int64_t kEntryOverheadBytes = 512;

  // The last one seen. If that was long ago, one caller looks again.
  std::string CurrentFingerprint() {
    std::unique_lock lock(mutex_);
    if (Clock::now() < trusted_until_) return fingerprint_;
    trusted_until_ = internal::FromNow(options_.refresh_interval);
    lock.unlock();
    const auto info = Parse<v1::GetServerInfoResponse>(
        transport_.Glance(kServerInfoPath, ""));
    lock.lock();
    if (!IsUnreachable(info.status()))
      fingerprint_ = info.ok() ? info->fingerprint() : "";
    return fingerprint_;
  }

  std::string NoteDevice(const std::string& name, const v1::Device& device) {
    const std::lock_guard lock(mutex_);
    sightings_[name] = {device.SerializeAsString(),
                        internal::FromNow(options_.refresh_interval)};
    return sightings_[name].device;
  }

  v1::Device LastSeen(const std::string& name) {
    const std::lock_guard lock(mutex_);
    const auto found = sightings_.find(name);
    return Parse<v1::Device>(found == sightings_.end() ? ""
                                                       : found->second.device)
        .value_or(v1::Device());
  }

  // Likewise. The fingerprint leaves the server's devices out.
  std::string CurrentDevice(const std::string& name) {
    std::unique_lock lock(mutex_);
    Sighting& sighting = sightings_[name];
    if (Clock::now() < sighting.trusted_until) return sighting.device;
    sighting.trusted_until = trusted_until_ =
        internal::FromNow(options_.refresh_interval);
    lock.unlock();
    v1::PlanSchedulesRequest request;
    if (!name.empty()) request.mutable_device()->set_name(name);
    const auto reply = Parse<v1::PlanSchedulesResponse>(
        transport_.Glance(kSchedulesPath, request.SerializeAsString()));
    lock.lock();
    if (reply.ok()) fingerprint_ = reply->fingerprint();
    if (!IsUnreachable(reply.status()))
      sighting.device = reply.ok() ? reply->device().SerializeAsString() : "";
    return sighting.device;
  }

  const ClientOptions options_;
  internal::Transport transport_;
  LruCache<std::pair<std::string, std::string>, Answer> answers_;
  std::mutex mutex_;
  std::string fingerprint_;
  Clock::time_point trusted_until_;
  std::map<std::string, Sighting> sightings_;
};

Client::Client(const ClientOptions& options)
    : state_(std::make_unique<State>(options)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

absl::StatusOr<bool> Client::IsServing() {
  using Health = grpc::health::v1::HealthCheckResponse;
  TILEPLAN_ASSIGN_OR_RETURN(const Health health,
                            Parse<Health>(state_->transport().Call(
                                "/grpc.health.v1.Health/Check", "")));
  return health.status() == Health::SERVING;
}

absl::StatusOr<v1::GetServerInfoResponse> Client::GetServerInfo() {
  auto info = Parse<v1::GetServerInfoResponse>(
      state_->transport().Call(kServerInfoPath, ""));
  if (info.ok()) state_->NoteFingerprint(info->fingerprint());
  return info;
}

absl::StatusOr<v1::ListDevicesResponse> Client::ListDevices() {
  return Parse<v1::ListDevicesResponse>(
      state_->transport().Call("/tileplan.v1.DeviceService/ListDevices", ""));
}

absl::StatusOr<v1::SelectKernelsResponse> Client::SelectKernels(
    v1::SelectKernelsRequest request) {
  return state_->Choose<v1::SelectKernelsResponse>(
      "KernelService/SelectKernels", request);
}

absl::StatusOr<KernelTable> Client::PlanKernelTable(
    v1::PlanKernelTableRequest request) {
  TILEPLAN_ASSIGN_OR_RETURN(v1::PlanKernelTableResponse response,
                            state_->Choose<v1::PlanKernelTableResponse>(
                                "KernelService/PlanKernelTable", request));
  return KernelTable(std::move(response));
}

absl::StatusOr<v1::PlanSchedulesResponse> Client::PlanSchedules(
    v1::PlanSchedulesRequest request) {
  FillDevice(*request.mutable_device());
  return state_->Plan<v1::PlanSchedulesResponse>("KernelService/PlanSchedules",
                                                 request);
}

absl::StatusOr<v1::PlanShardedGemmResponse> Client::PlanShardedGemm(
    v1::PlanShardedGemmRequest request) {
  FillDevice(*request.mutable_selection()->mutable_device());
  return state_->Plan<v1::PlanShardedGemmResponse>(
      "KernelService/PlanShardedGemm", request);
}

absl::StatusOr<v1::PlanShardsResponse> Client::PlanShards(
    const v1::PlanShardsRequest& request) {
  return state_->Plan<v1::PlanShardsResponse>("LayoutService/PlanShards",
                                              request);
}

absl::StatusOr<v1::PlanComposeResponse> Client::PlanCompose(
    const v1::PlanComposeRequest& request) {
  return state_->Plan<v1::PlanComposeResponse>("LayoutService/PlanCompose",
                                               request);
}

absl::StatusOr<v1::PlanPaddingResponse> Client::PlanPadding(
    const v1::PlanPaddingRequest& request) {
  return state_->Plan<v1::PlanPaddingResponse>("LayoutService/PlanPadding",
                                               request);
}

absl::StatusOr<v1::PlanVocabResponse> Client::PlanVocab(
    const v1::PlanVocabRequest& request) {
  return state_->Plan<v1::PlanVocabResponse>("LayoutService/PlanVocab",
                                             request);
}

absl::StatusOr<v1::PlanCoreRangeResponse> Client::PlanCoreRange(
    const v1::PlanCoreRangeRequest& request) {
  return state_->Plan<v1::PlanCoreRangeResponse>("LayoutService/PlanCoreRange",
                                                 request);
}

absl::StatusOr<v1::PlanTenstorrentMatmulResponse> Client::PlanTenstorrentMatmul(
    const v1::PlanTenstorrentMatmulRequest& request) {
  return state_->Plan<v1::PlanTenstorrentMatmulResponse>(
      "LayoutService/PlanTenstorrentMatmul", request);
}

absl::StatusOr<v1::PlanModelResponse> Client::PlanModel(
    v1::PlanModelRequest request) {
  FillDevice(*request.mutable_deployment()->mutable_device());
  return state_->Plan<v1::PlanModelResponse>("ModelService/PlanModel", request);
}

absl::StatusOr<v1::SearchLayoutsResponse> Client::SearchLayouts(
    v1::SearchLayoutsRequest request) {
  FillDevice(*request.mutable_deployment()->mutable_device());
  return state_->Plan<v1::SearchLayoutsResponse>("ModelService/SearchLayouts",
                                                 request);
}

absl::StatusOr<v1::ExportConfigsResponse> Client::ExportConfigs(
    v1::ExportConfigsRequest request) {
  FillDevice(*request.mutable_deployment()->mutable_device());
  return state_->Plan<v1::ExportConfigsResponse>("ModelService/ExportConfigs",
                                                 request);
}

absl::StatusOr<v1::PredictServingResponse> Client::PredictServing(
    v1::PredictServingRequest request) {
  FillDevice(*request.mutable_deployment()->mutable_device());
  return state_->Plan<v1::PredictServingResponse>(
      "SizingService/PredictServing", request);
}

absl::StatusOr<v1::SizeDeploymentResponse> Client::SizeDeployment(
    v1::SizeDeploymentRequest request) {
  if (request.devices().empty()) request.add_devices();
  for (v1::DeviceOffer& offer : *request.mutable_devices())
    FillDevice(*offer.mutable_device());
  // The cache watches only one device for each answer.
  return Parse<v1::SizeDeploymentResponse>(
      state_->transport().Call("/tileplan.v1.SizingService/SizeDeployment",
                               request.SerializeAsString()));
}

v1::Error ErrorOf(const absl::Status& status) {
  v1::Error error;
  const absl::Cord payload =
      status.GetPayload(kErrorTrailer).value_or(absl::Cord());
  if (!error.ParseFromString(std::string(payload))) error.Clear();
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
  return error;
}

}  // namespace tileplan
