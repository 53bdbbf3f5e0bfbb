// The server's handlers, limits and answers, on the caller's own thread.

#ifndef TILEPLAN_SERVER_EMBEDDED_CORE_H_
#define TILEPLAN_SERVER_EMBEDDED_CORE_H_

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/file.h"
#include "server/embedded/host.h"
#include "server/embedded/latency_curve.h"
#include "server/embedded/settings.h"
#include "server/rpc/handlers/edition.h"
#include "server/rpc/handlers/ranker.h"

namespace tileplan::embedded {

// A SelectKernelsRequest with no problems, read once for many calls.
struct PreparedRanker {
  Ranker ranker;
  int64_t request_bytes = 0;
};

// Thread-safe. It holds no lock while it asks its host anything.
class Core {
 public:
  static absl::StatusOr<std::unique_ptr<Core>> Start(Settings settings);

  Core(Settings settings, std::optional<Device> default_device);

  // `method` is an RPC's name, such as "SelectKernels".
  absl::StatusOr<std::string> Answer(absl::string_view method,
                                     absl::string_view request, Host& host);

  // These three are short cuts, and give nothing where Answer might fail. Then
  // ask that.
  std::optional<PreparedRanker> Prepare(absl::string_view request, Host& host);
  // The Ranking that Answer would give for one problem: `format`, which is a
  // Problem, with these sizes.
  std::optional<std::string> Rank(const PreparedRanker& prepared,
                                  absl::string_view format, const Mnk& sizes,
                                  Host& host);

  std::optional<LatencyCurve> Curve(const PreparedRanker& prepared,
                                    absl::string_view format, Host& host);

 private:
  using Clock = std::chrono::steady_clock;

  std::shared_ptr<const Edition> CurrentEdition(Host& host);
  absl::Status LoadCalibration(FileStamp stamp);
  void AwaitProbe(Host& host);

  // Calls `handle(call, selector, problem)`, if the server would get that far.
  template <typename Result, typename Handler>
  std::optional<Result> WithProblem(const PreparedRanker& prepared,
                                    absl::string_view format, const Mnk& sizes,
                                    Host& host, Handler handle);

  // Calls `handle(call)` with a budget of its own.
  template <typename Handler>
  auto WithCall(Host& host, Handler handle);

  const Settings settings_;
  DeviceCatalog devices_;
  // The process that is probing. A forked child does not wait for its parent.
  std::atomic<pid_t> prober_ = 0;
  std::mutex mutex_;  // For the rest.
  std::shared_ptr<const Edition> edition_;
  FileStamp calibration_stamp_;
  Clock::time_point next_look_;
};

}  // namespace tileplan::embedded

#endif  // TILEPLAN_SERVER_EMBEDDED_CORE_H_
