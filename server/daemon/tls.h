// The server's certificate, and the authorities of its clients' certificates.

#ifndef TILEPLAN_SERVER_DAEMON_TLS_H_
#define TILEPLAN_SERVER_DAEMON_TLS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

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
  // when the certificate expires.
  absl::StatusOr<absl::Time> Load();

  // With TLS, call Load first. This object must outlive the server.
  std::shared_ptr<grpc::ServerCredentials> MakeCredentials() const;

 private:
  const TlsFiles files_;
  int identity_fd_ = -1;
  int authorities_fd_ = -1;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_DAEMON_TLS_H_
