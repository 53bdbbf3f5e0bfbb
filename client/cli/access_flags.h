// The flags for reaching a server that has TLS or a token.

#ifndef TILEPLAN_CLIENT_CLI_ACCESS_FLAGS_H_
#define TILEPLAN_CLIENT_CLI_ACCESS_FLAGS_H_

#include <string>

#include "CLI/CLI.hpp"
#include "tileplan/client_options.h"

namespace tileplan::cli {

inline void AddAccessFlags(CLI::App& app, AccessOptions& access) {
  const auto add = [&](const char* flag, const char* variable,
                       std::string& value, const char* help) {
    app.add_option(flag, value, help)
        ->envname(variable)
        ->group("Access to the server");
  };
  add("--tls-ca", "TILEPLAN_TLS_CA", access.tls_ca,
      "A PEM file of the authorities to trust");
  add("--tls-client-cert", "TILEPLAN_TLS_CLIENT_CERT", access.tls_client_cert,
      "A PEM certificate, for mutual TLS");
  add("--tls-client-key", "TILEPLAN_TLS_CLIENT_KEY", access.tls_client_key,
      "Its key");
  add("--tls-server-name", "TILEPLAN_TLS_SERVER_NAME", access.tls_server_name,
      "The name in the server's certificate, if not the address's");
  add("--token-file", "TILEPLAN_TOKEN_FILE", access.token_file,
      "A file that holds the bearer token");
}

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_ACCESS_FLAGS_H_
