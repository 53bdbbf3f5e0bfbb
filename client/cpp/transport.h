// One call to the server, with deadlines, retries and a circuit breaker.

#ifndef TILEPLAN_CLIENT_CPP_TRANSPORT_H_
#define TILEPLAN_CLIENT_CPP_TRANSPORT_H_

#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/credentials.h"
#include "tileplan/client_options.h"

namespace tileplan::internal {

using Clock = std::chrono::steady_clock;

// Saturates at a year, so that an infinite duration can be added to a time.
Clock::time_point FromNow(absl::Duration duration);

// Whether the server gave no answer at all.
inline bool IsUnreachable(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
}

// Thread-safe. A refusal's Error rides on the status, under the trailer's name.
class Transport {
 public:
  explicit Transport(const ClientOptions& options);

  // `path` is "/package.Service/Method". Messages are serialised.
  absl::StatusOr<std::string> Call(const std::string& path,
                                   const std::string& request);

  // One short attempt, for a caller that has something to fall back on. It does
  // not start a cooldown.
  absl::StatusOr<std::string> Glance(const std::string& path,
                                     const std::string& request);

 private:
  struct Link {
    Credentials credentials;
    std::shared_ptr<grpc::Channel> channel;
  };

  absl::StatusOr<std::string> Attempt(const std::string& path,
                                      const std::string& request,
                                      Clock::time_point deadline);
  absl::StatusOr<std::string> Send(const Link& link, const std::string& path,
                                   const std::string& request,
                                   Clock::time_point deadline) const;
  // Fails during a cooldown. Otherwise says whether the server was last seen
  // down.
  absl::StatusOr<bool> Admit();
  absl::StatusOr<std::shared_ptr<const Link>> CurrentLink();
  // Null unless the files now hold other credentials than `used` has.
  std::shared_ptr<const Link> RenewedLink(const Link& used);
  std::shared_ptr<const Link> NewLink(const Credentials& credentials) const;

  const ClientOptions options_;
  const std::string address_;
  const AccessOptions access_;

  std::mutex mutex_;
  std::shared_ptr<const Link> link_;
  Clock::time_point cool_until_;
  absl::Status outage_;
};

}  // namespace tileplan::internal

#endif  // TILEPLAN_CLIENT_CPP_TRANSPORT_H_
