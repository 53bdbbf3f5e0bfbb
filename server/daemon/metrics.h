// What /metrics shows. No label holds text from a request.

#ifndef TILEPLAN_SERVER_DAEMON_METRICS_H_
#define TILEPLAN_SERVER_DAEMON_METRICS_H_

#include <memory>
#include <string>

#include "absl/time/time.h"
#include "server/daemon/acceptor.h"
#include "server/daemon/state.h"
#include "server/hardware/discovery.h"
#include "server/rpc/transport/services.h"

namespace tileplan {

// Thread-safe.
class Metrics {
 public:
  explicit Metrics(const ServingOptions& options);
  ~Metrics();

  void Observe(const FinishedCall& call);

  std::string fingerprint() const;
  void SetFingerprint(const std::string& fingerprint);
  void SetProbe(const Discovery& discovery, absl::Duration duration);
  void SetCertificateExpiry(absl::Time expiry);
  void SetReloadSucceeded(const std::string& file, bool succeeded);

  // In Prometheus's text format.
  std::string Scrape(ServerState state, const ServingLoad& load,
                     const ConnectionCounts& connections);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_METRICS_H_
