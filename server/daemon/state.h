#ifndef TILEPLAN_SERVER_DAEMON_STATE_H_
#define TILEPLAN_SERVER_DAEMON_STATE_H_

#include <cstdint>

namespace tileplan {

// Calls are answered in every state, but only kServing asks for them.
enum class ServerState : uint8_t {
  kStarting,
  kServing,
  kNoGpu,
  kDraining,
  // Troubles, which end when their cause does.
  kNoDescriptors,
  kInvalidCertificate,
  kNoTokens,
};

// As /readyz and the metrics give them.
inline constexpr const char* kServerStateNames[] = {
    "starting", "serving",        "no_gpu",
    "draining", "no_descriptors", "invalid_certificate",
    "no_tokens"};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_STATE_H_
