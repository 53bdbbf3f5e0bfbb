#include "server/embedded/core.h"

#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "server/base/error.h"
#include "server/rpc/convert/problem_convert.h"
#include "server/rpc/handlers/methods.h"
#include "server/rpc/handlers/request_scan.h"
#include "server/rpc/handlers/scratch_arena.h"

namespace tileplan::embedded {
namespace {

constexpr std::chrono::milliseconds kLookInterval(250);
constexpr std::chrono::milliseconds kProbePollInterval(5);
// What a problem's sizes and its framing add to a request, at most.
constexpr int64_t kProblemFrameBytes = 48;

class NewThreads final : public Helpers {
 public:
  NewThreads(Host& host, int64_t count) : host_(host), count_(count) {}

  void Share(int64_t most, absl::FunctionRef<void()> work) override {
    host_.RunOnThreads(std::min(most, count_), work);
  }

 private:
  Host& host_;
  int64_t count_;
};

// Whether the server would read it too.
template <typename Message>
bool Read(const Limits& limits, absl::string_view bytes, Message& message) {
  static const auto* const kScanner =
      new RequestScanner(*Message::descriptor());
  return std::ssize(bytes) <= limits.max_request_bytes &&
         kScanner->Scan(bytes, MaxMessages(limits) - 1).ok() &&
         message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Core>> Core::Start(Settings settings) {
  TILEPLAN_ASSIGN_OR_RETURN(std::optional<Device> device,
                            DeviceFromFlags(settings.planning.device_name,
                                            settings.planning.device_file));
  auto core = std::make_unique<Core>(std::move(settings), std::move(device));
  if (const std::string& path = core->settings_.planning.calibration;
      !path.empty()) {
    core->calibration_stamp_ = StampOf(path);
    TILEPLAN_RETURN_IF_ERROR(core->LoadCalibration(core->calibration_stamp_));
  }
  return core;
}

Core::Core(Settings settings, std::optional<Device> default_device)
    : settings_(std::move(settings)),
      devices_(std::move(default_device), settings_.planning.probe),
      edition_(std::make_shared<const Edition>(std::make_shared<Models>())) {}

template <typename Handler>
auto Core::WithCall(Host& host, Handler handle) {
  const std::shared_ptr<const Edition> edition = CurrentEdition(host);
  NewThreads helpers(host, settings_.thread_count - 1);
  WorkBudget budget(
      settings_.limits.max_work_units, [&host] { return host.HasGivenUp(); },
      settings_.thread_count > 1 ? &helpers : nullptr);
  Call call = {devices_, *edition->models, settings_.limits,
               edition->fingerprint, budget};
  return handle(call);
}

absl::StatusOr<std::string> Core::Answer(absl::string_view method,
                                         absl::string_view request,
                                         Host& host) {
  const auto found = std::ranges::find(AllMethods(), method, &Method::name);
  if (found == AllMethods().end())
    return absl::UnimplementedError(
        absl::StrCat("there is no RPC ", Quoted(method)));
  TILEPLAN_RETURN_IF_ERROR(found->CheckSize(settings_.limits, request.size()));
  const auto handle = [&](Call& call) { return found->answer(call, request); };
  absl::StatusOr<std::string> answer = WithCall(host, handle);
  if (!HasReason(answer.status(), Reason::kProbePending)) return answer;
  AwaitProbe(host);
  return WithCall(host, handle);
}

std::optional<PreparedRanker> Core::Prepare(absl::string_view request,
                                            Host& host) {
  v1::SelectKernelsRequest parsed;
  if (!Read(settings_.limits, request, parsed) || !parsed.problems().empty() ||
      !parsed.expected_fingerprint().empty())
    return std::nullopt;
  absl::StatusOr<Ranker> ranker =
      WithCall(host, [&](Call& call) { return Ranker::Of(call, parsed); });
  if (!ranker.ok()) return std::nullopt;
  return PreparedRanker{*std::move(ranker), std::ssize(request)};
}

template <typename Result, typename Handler>
std::optional<Result> Core::WithProblem(const PreparedRanker& prepared,
                                        absl::string_view format,
                                        const Mnk& sizes, Host& host,
                                        Handler handle) {
  const int64_t request_bytes =
      prepared.request_bytes + std::ssize(format) + kProblemFrameBytes;
  v1::Problem problem;
  if (request_bytes > settings_.limits.max_request_bytes ||
      !Read(settings_.limits, format, problem))
    return std::nullopt;
  problem.set_m(sizes.m);
  problem.set_n(sizes.n);
  problem.set_k(sizes.k);
  return WithCall(host, [&](Call& call) -> std::optional<Result> {
    if (!call.budget.Spend(request_bytes, "reading the request").ok())
      return std::nullopt;
    const auto selector = prepared.ranker.Admit(call, 1, 0);
    if (!selector.ok()) return std::nullopt;
    std::optional<Result> result = handle(call, **selector, problem);
    if (call.budget.exceeded()) result.reset();
    return result;
  });
}

std::optional<std::string> Core::Rank(const PreparedRanker& prepared,
                                      absl::string_view format,
                                      const Mnk& sizes, Host& host) {
  const auto rank = [&](Call& call, Selector& selector,
                        const v1::Problem& problem) {
    ScratchArena arena;
    auto& ranking = arena.New<v1::Ranking>();
    prepared.ranker.RankItem(selector, problem, 0, call.budget, ranking);
    return ranking.SerializeAsString();
  };
  return WithProblem<std::string>(prepared, format, sizes, host, rank);
}

std::optional<LatencyCurve> Core::Curve(const PreparedRanker& prepared,
                                        absl::string_view format, Host& host) {
  const auto make = [&](Call& /*call*/, Selector& /*selector*/,
                        const v1::Problem& problem) {
    const absl::StatusOr<Problem> parsed = ParseProblem(problem);
    return parsed.ok() ? LatencyCurve::Of(prepared.ranker.selection, *parsed)
                       : std::nullopt;
  };
  return WithProblem<LatencyCurve>(prepared, format, {1, 1, 1}, host, make);
}

// With no thread to watch the file, a call looks at it now and then.
std::shared_ptr<const Edition> Core::CurrentEdition(Host& host) {
  const std::string& path = settings_.planning.calibration;
  std::unique_lock lock(mutex_);
  if (path.empty() || Clock::now() < next_look_) return edition_;
  next_look_ = Clock::now() + kLookInterval;
  const FileStamp stamp = StampOf(path);
  if (std::exchange(calibration_stamp_, stamp) == stamp) return edition_;
  lock.unlock();
  host.ExpectDelay();
  if (const absl::Status status = LoadCalibration(stamp); !status.ok())
    host.Warn(absl::StrCat("tileplan is keeping the last good calibration: ",
                           status.message()));
  lock.lock();
  return edition_;
}

absl::Status Core::LoadCalibration(FileStamp stamp) {
  TILEPLAN_ASSIGN_OR_RETURN(
      auto models, Models::CalibratedByFile(settings_.planning.calibration));
  auto edition = std::make_shared<const Edition>(std::move(models));
  const std::lock_guard lock(mutex_);
  // Another thread may have met a newer file in the meantime.
  if (stamp == calibration_stamp_) edition_.swap(edition);
  return absl::OkStatus();
}

void Core::AwaitProbe(Host& host) {
  host.ExpectDelay();
  while (!devices_.discovery().ok() && !host.HasGivenUp()) {
    if (prober_.exchange(getpid()) == getpid()) {
      std::this_thread::sleep_for(kProbePollInterval);
      continue;
    }
    const absl::Cleanup step_down = [this] { prober_ = 0; };
    devices_.ProbeHere([&host] { return host.HasGivenUp(); });
  }
}

}  // namespace tileplan::embedded
