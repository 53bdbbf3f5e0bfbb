#include "server/daemon/tokens.h"

#include <openssl/crypto.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/access/credential_files.h"
#include "server/base/error.h"
#include "server/base/file.h"

namespace tileplan {

absl::StatusOr<int64_t> AcceptedTokens::Load(const std::string& path,
                                             const FileChange& change) {
  // A writer empties the file first, and may then wait for a secret store.
  constexpr absl::Duration kRevokedAfter = absl::Seconds(10);
  constexpr size_t kLeastOpenTokenBytes =
      16;  // The start of a token could be guessed.
  const auto refusal = [&](absl::string_view cause) {
    return InFile("token file", path, absl::InvalidArgumentError(cause));
  };
  const absl::StatusOr<TokenFile> file = ReadTokenFile(path);
  const bool has_none =
      file.ok() ? file->tokens.empty()
                : access(path.c_str(), F_OK) != 0 && errno == ENOENT;
  if (has_none && change.age >= kRevokedAfter) {
    tokens_ = std::make_shared<const Tokens>();
    return 0;
  }
  if (!file.ok()) return file.status();
  if (has_none) return refusal("holds no token");
  if (change.is_in_place && file->last_is_open &&
      file->tokens.back().size() < kLeastOpenTokenBytes &&
      file->tokens != *tokens_.load())
    return refusal(
        "its last token is short and has no line end, so it may be half "
        "written; end the line");
  tokens_ = std::make_shared<const Tokens>(file->tokens);
  return std::ssize(file->tokens);
}

absl::Status AcceptedTokens::Check(absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return CallError(
        Reason::kUnauthenticated,
        "this server needs a bearer token; set "
        "TILEPLAN_TOKEN_FILE to a file that holds one, or send the header "
        "Authorization: Bearer TOKEN");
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
