// What the files of AccessOptions hold.

#ifndef TILEPLAN_CLIENT_CPP_CREDENTIALS_H_
#define TILEPLAN_CLIENT_CPP_CREDENTIALS_H_

#include <string>

#include "absl/status/statusor.h"
#include "server/access/credential_files.h"
#include "tileplan/client_options.h"

namespace tileplan::internal {

struct Credentials {
  bool use_tls = false;
  std::string authorities_pem;  // Empty means the system's.
  TlsIdentity identity;
  std::string server_name;
  std::string token;

  bool operator==(const Credentials&) const = default;
};

// Fills each empty field from its variable.
AccessOptions WithVariables(AccessOptions options);

absl::StatusOr<Credentials> ReadCredentials(const AccessOptions& options);

}  // namespace tileplan::internal

#endif  // TILEPLAN_CLIENT_CPP_CREDENTIALS_H_
