#include "server/daemon/tokens.h"

#include <openssl/crypto.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/access/credential_files.h"
#include "server/base/error.h"

namespace tileplan {

absl::StatusOr<int64_t> AcceptedTokens::Load(const std::string& path) {
  TILEPLAN_ASSIGN_OR_RETURN(const Tokens tokens, ReadTokens(path));
  tokens_ = std::make_shared<const Tokens>(tokens);
  return std::ssize(tokens);
}

absl::Status AcceptedTokens::Check(absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return CallError(Reason::kUnauthenticated,
                     "this server needs a bearer token; set "
                     "TILEPLAN_TOKEN_FILE to a file that holds one");
  }
  const absl::string_view offered =
      absl::StripAsciiWhitespace(authorization.substr(kScheme.size()));
  const std::shared_ptr<const Tokens> tokens = tokens_;
  for (const std::string& token : *tokens) {
    // The time that this takes says nothing of how much was right.
    if (token.size() == offered.size() &&
        CRYPTO_memcmp(token.data(), offered.data(), token.size()) == 0) {
      return absl::OkStatus();
    }
  }
  return CallError(Reason::kUnauthenticated,
                   "the bearer token is not in this server's --token-file");
}

}  // namespace tileplan
