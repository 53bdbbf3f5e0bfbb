#ifndef TILEPLAN_CLIENT_OPTIONS_H_
#define TILEPLAN_CLIENT_OPTIONS_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/time/time.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace tileplan {

// How to prove who the client is, and whom to trust. An empty field means its
// variable: TILEPLAN_TLS_CA, TILEPLAN_TOKEN_FILE and so on. Any of the first
// four turns TLS on. The files are read again when a call is refused or finds
// no server, so they can be renewed in place.
struct AccessOptions {
  // A PEM file of the authorities to trust, in place of the system's.
  std::string tls_ca;

  // PEM files, for a server that asks for a client certificate.
  std::string tls_client_cert;
  std::string tls_client_key;

  // The name in the server's certificate, if the address has another.
  std::string tls_server_name;

  // A file whose first token is sent with every call.
  std::string token_file;
};

struct ClientOptions {
  // HOST:PORT, unix:PATH or any other gRPC target. Calls take turns over every
  // address that it has. Empty means TILEPLAN_SERVER, else 127.0.0.1:7470.
  std::string address;

  // If set, it is used in place of `address` and `access`.
  std::shared_ptr<grpc::Channel> channel;

  // The deadline of each attempt.
  absl::Duration timeout = absl::Seconds(15);

  // How long to keep trying a server that is unavailable. A restart that takes
  // less is invisible.
  absl::Duration retry_time = absl::Seconds(5);

  // After the retries run out or a deadline passes, calls fail at once for this
  // long. Then they get one attempt each, until the server answers again.
  absl::Duration cooldown = absl::Seconds(5);

  // How long a cached answer is trusted before the server's fingerprint is
  // checked again.
  absl::Duration refresh_interval = absl::Seconds(5);

  // For requests and answers together, as serialised. 0 turns the cache off.
  int64_t cache_bytes = 32 << 20;

  // Whether a kernel choice falls back on the request's own candidates when
  // there is neither a server nor a cached answer.
  bool degrade = true;

  AccessOptions access;
};

}  // namespace tileplan

#endif  // TILEPLAN_CLIENT_OPTIONS_H_
