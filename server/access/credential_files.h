// Reads tokens, certificates and keys, for the server and the C++ client. gRPC
// accepts a bad file and then fails every handshake, so they are checked here.
// An error names the file and the cause, and never quotes what the file holds.

#ifndef TILEPLAN_SERVER_ACCESS_CREDENTIAL_FILES_H_
#define TILEPLAN_SERVER_ACCESS_CREDENTIAL_FILES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tileplan {

// Each token is a line of visible ASCII; blank lines, and those that start with
// #, are skipped.
struct TokenFile {
  std::vector<std::string> tokens;
  bool last_is_open = false;  // No line end follows it.
};
absl::StatusOr<TokenFile> ReadTokenFile(const std::string& path);

// At least one.
absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path);

// The certificates of the authorities to trust, in PEM.
absl::StatusOr<std::string> ReadAuthorities(const std::string& path);

struct TlsIdentity {
  std::string chain_pem;
  std::string key_pem;
  absl::Time start;   // When all of the chain is valid.
  absl::Time expiry;  // Of the first certificate.

  bool operator==(const TlsIdentity&) const = default;
};

// A certificate that has not expired, and the unencrypted key that matches it.
absl::StatusOr<TlsIdentity> ReadTlsIdentity(const std::string& cert_path,
                                            const std::string& key_path);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_ACCESS_CREDENTIAL_FILES_H_
