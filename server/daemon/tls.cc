#include "server/daemon/tls.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "grpcpp/security/server_credentials.h"
#include "server/access/credential_files.h"
#include "server/base/error.h"
#include "server/base/file.h"

namespace tileplan {
namespace {

std::string PathOfCopy(int fd) {
  return fd < 0 ? "" : absl::StrCat("/proc/self/fd/", fd);
}

// In one step, and keeping `fd`'s number if it has one.
absl::Status ReplaceCopy(int& fd, const std::string& text) {
  const int draft = memfd_create("tls", MFD_CLOEXEC);
  const absl::Cleanup close_draft = [draft] { close(draft); };
  if (draft >= 0 &&
      write(draft, text.data(), text.size()) == std::ssize(text)) {
    const int copy =
        fd < 0 ? fcntl(draft, F_DUPFD_CLOEXEC, 0) : dup3(draft, fd, O_CLOEXEC);
    if (fd < 0) fd = copy;
    if (copy >= 0 && access(PathOfCopy(fd).c_str(), R_OK) == 0)
      return absl::OkStatus();
  }
  return absl::InternalError(absl::StrCat(
      "cannot copy the TLS files to /proc/self/fd: ", std::strerror(errno)));
}

}  // namespace

ServerTls::ServerTls(TlsFiles files) : files_(std::move(files)) {}

ServerTls::~ServerTls() {
  for (const int fd : {identity_fd_, authorities_fd_}) {
    if (fd >= 0) close(fd);
  }
}

absl::StatusOr<absl::Time> ServerTls::Load() {
  const absl::Cleanup renew = [this] { ++edition_; };
  // First, so that a bad certificate cannot keep an authority trusted.
  if (!files_.client_ca.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(const std::string authorities,
                              ReadAuthorities(files_.client_ca));
    TILEPLAN_RETURN_IF_ERROR(ReplaceCopy(authorities_fd_, authorities));
  }
  TILEPLAN_ASSIGN_OR_RETURN(const TlsIdentity identity,
                            ReadTlsIdentity(files_.cert, files_.key));
  if (identity.start > absl::Now() && identity_fd_ >= 0) {
    return InFile("certificate file", files_.cert,
                  absl::InvalidArgumentError(absl::StrCat(
                      "not valid until ",
                      absl::FormatTime(identity.start, absl::UTCTimeZone()))));
  }
  // One file, so that the two change together. PEM readers skip what they are
  // not looking for.
  TILEPLAN_RETURN_IF_ERROR(ReplaceCopy(
      identity_fd_, absl::StrCat(identity.chain_pem, "\n", identity.key_pem)));
  start_s_ = absl::ToUnixSeconds(identity.start);
  expiry_s_ = absl::ToUnixSeconds(identity.expiry);
  return identity.expiry;
}

http::TlsPaths ServerTls::paths() const {
  return {PathOfCopy(identity_fd_), PathOfCopy(authorities_fd_), edition_};
}

bool ServerTls::IsValidNow() const {
  const int64_t now_s = absl::ToUnixSeconds(absl::Now());
  return now_s >= start_s_ && now_s < expiry_s_;
}

// Recent gRPC deprecates the only spelling that 1.51 has.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::shared_ptr<grpc::ServerCredentials> ServerTls::MakeCredentials() const {
  if (files_.cert.empty()) return grpc::InsecureServerCredentials();
  const std::string identity = PathOfCopy(identity_fd_);
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          identity, identity, PathOfCopy(authorities_fd_),
          /*refresh_interval_sec=*/1));
  options.watch_identity_key_cert_pairs();
  if (!files_.client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(
        GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}
#pragma GCC diagnostic pop

}  // namespace tileplan
