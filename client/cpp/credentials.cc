#include "client/cpp/credentials.h"

#include <cstdlib>
#include <vector>

#include "server/base/error.h"

namespace tileplan::internal {

AccessOptions WithVariables(AccessOptions options) {
  const auto fill = [](std::string& field, const char* variable) {
    const char* value = std::getenv(variable);
    if (field.empty() && value != nullptr) field = value;
  };
  fill(options.tls_ca, "TILEPLAN_TLS_CA");
  fill(options.tls_client_cert, "TILEPLAN_TLS_CLIENT_CERT");
  fill(options.tls_client_key, "TILEPLAN_TLS_CLIENT_KEY");
  fill(options.tls_server_name, "TILEPLAN_TLS_SERVER_NAME");
  fill(options.token_file, "TILEPLAN_TOKEN_FILE");
  return options;
}

absl::StatusOr<Credentials> ReadCredentials(const AccessOptions& options) {
  if (options.tls_client_cert.empty() != options.tls_client_key.empty()) {
    return absl::InvalidArgumentError(
        "give a client certificate and its key together");
  }
  Credentials credentials = {.use_tls = !options.tls_ca.empty() ||
                                        !options.tls_client_cert.empty() ||
                                        !options.tls_server_name.empty(),
                             .server_name = options.tls_server_name};
  if (!options.tls_ca.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(credentials.authorities_pem,
                              ReadAuthorities(options.tls_ca));
  }
  if (!options.tls_client_cert.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(
        credentials.identity,
        ReadTlsIdentity(options.tls_client_cert, options.tls_client_key));
  }
  if (!options.token_file.empty()) {
    TILEPLAN_ASSIGN_OR_RETURN(const std::vector<std::string> tokens,
                              ReadTokens(options.token_file));
    credentials.token = tokens.front();
  }
  return credentials;
}

}  // namespace tileplan::internal
