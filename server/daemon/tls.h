// The server's certificate, and the authorities of its clients' certificates.

#ifndef TILEPLAN_SERVER_DAEMON_TLS_H_
#define TILEPLAN_SERVER_DAEMON_TLS_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/http/server.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace tileplan {

struct TlsFiles {
  std::string cert;  // Empty means no TLS.
  std::string key;
  std::string client_ca;  // If set, every client must show a certificate.
};

// gRPC can reload files, but takes up a bad one too, and then fails every
// handshake. So it is given copies in memory, of files that have been checked.
class ServerTls {
 public:
  explicit ServerTls(TlsFiles files);
  ServerTls(const ServerTls&) = delete;
  ServerTls& operator=(const ServerTls&) = delete;
  ~ServerTls();

  // New connections get the files within a second, unless this fails. Returns
  // when the certificate expires. One that is not valid yet is taken only if
  // there is no other.
  absl::StatusOr<absl::Time> Load();

  // Whether clients would accept the certificate's dates. Thread-safe.
  bool IsValidNow() const;

  // Of the checked copies. Thread-safe, once they are loaded.
  http::TlsPaths paths() const;

  // With TLS, call Load first. This object must outlive the server.
  std::shared_ptr<grpc::ServerCredentials> MakeCredentials() const;

 private:
  const TlsFiles files_;
  std::atomic<int64_t> start_s_ = 0;
  std::atomic<int64_t> expiry_s_ = 0;
  std::atomic<int64_t> edition_ = 0;
  int identity_fd_ = -1;
  int authorities_fd_ = -1;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_TLS_H_
