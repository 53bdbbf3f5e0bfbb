#include "server/access/credential_files.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <fstream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "server/base/error.h"

namespace tileplan {
namespace {

// Debian's whole bundle of authorities is a fifth of this.
constexpr size_t kMaxFileBytes = 1 << 20;
// Half of the metadata that gRPC allows a call.
constexpr size_t kMaxTokenBytes = 4096;

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};
using Bio = std::unique_ptr<BIO, Freer<BIO_free>>;
using Certificate = std::unique_ptr<X509, Freer<X509_free>>;
using Key = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;
using TlsContext = std::unique_ptr<SSL_CTX, Freer<SSL_CTX_free>>;

struct CredentialFile {
  absl::Status Error(absl::string_view cause) const {
    ERR_clear_error();  // gRPC would take it for its own, on this thread.
    return absl::InvalidArgumentError(
        absl::StrCat(kind, " ", absl::Utf8SafeCHexEscape(path), ": ", cause));
  }

  // With no byte-order mark, and LF for every line ending.
  absl::StatusOr<std::string> Read() const {
    std::ifstream file(path, std::ios::binary);
    std::string text(kMaxFileBytes + 1, '\0');
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    if (text.size() > kMaxFileBytes) return Error("larger than 1 MiB");
    if (!file.eof()) return Error(std::strerror(errno));
    if (absl::StrContains(text, '\0')) return Error("is not text in UTF-8");
    return absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"),
                               {{"\r\n", "\n"}, {"\r", "\n"}});
  }

  absl::string_view kind;
  std::string path;
};

Bio Reading(const std::string& text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// OpenSSL's default would prompt at the terminal.
int NoPassphrase(char*, int, int, void*) { return -1; }

absl::StatusOr<std::vector<Certificate>> CheckCertificates(
    const CredentialFile& file, const std::string& pem) {
  const Bio bio = Reading(pem);
  const auto next = [&] {
    return Certificate(
        PEM_read_bio_X509_AUX(bio.get(), nullptr, NoPassphrase, nullptr));
  };
  std::vector<Certificate> all;
  while (Certificate each = next()) all.push_back(std::move(each));
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return file.Error("holds a certificate that is damaged or cut short");
  }
  if (all.empty()) return file.Error("holds no certificate in PEM");
  ERR_clear_error();
  return all;
}

absl::Time TimeOf(const ASN1_TIME* stated) {
  std::tm time = {};
  ASN1_TIME_to_tm(stated, &time);
  return absl::FromTM(time, absl::UTCTimeZone());
}

}  // namespace

absl::StatusOr<TokenFile> ReadTokenFile(const std::string& path) {
  const CredentialFile file = {"token file", path};
  TILEPLAN_ASSIGN_OR_RETURN(const std::string text, file.Read());
  TokenFile read;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    read.last_is_open = !line.empty() && line.front() != '#';
    if (!read.last_is_open) continue;
    if (line.size() > kMaxTokenBytes ||
        !std::ranges::all_of(line, absl::ascii_isgraph)) {
      return file.Error(
          absl::StrCat("line ", number, " is not a token; give at most ",
                       kMaxTokenBytes, " characters of ASCII, with no spaces"));
    }
    read.tokens.emplace_back(line);
  }
  return read;
}

absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path) {
  TILEPLAN_ASSIGN_OR_RETURN(TokenFile read, ReadTokenFile(path));
  if (read.tokens.empty())
    return CredentialFile{"token file", path}.Error("holds no token");
  return std::move(read.tokens);
}

absl::StatusOr<std::string> ReadAuthorities(const std::string& path) {
  const CredentialFile file = {"CA file", path};
  TILEPLAN_ASSIGN_OR_RETURN(std::string pem, file.Read());
  TILEPLAN_RETURN_IF_ERROR(CheckCertificates(file, pem).status());
  return pem;
}

absl::StatusOr<TlsIdentity> ReadTlsIdentity(const std::string& cert_path,
                                            const std::string& key_path) {
  const CredentialFile cert_file = {"certificate file", cert_path};
  const CredentialFile key_file = {"key file", key_path};
  TlsIdentity identity;
  TILEPLAN_ASSIGN_OR_RETURN(identity.chain_pem, cert_file.Read());
  TILEPLAN_ASSIGN_OR_RETURN(identity.key_pem, key_file.Read());
  TILEPLAN_ASSIGN_OR_RETURN(const std::vector<Certificate> chain,
                            CheckCertificates(cert_file, identity.chain_pem));
  const Certificate& leaf = chain.front();

  const Key key(PEM_read_bio_PrivateKey(Reading(identity.key_pem).get(),
                                        nullptr, NoPassphrase, nullptr));
  if (!key) {
    return key_file.Error(absl::StrContains(identity.key_pem, "ENCRYPTED")
                              ? "the key has a passphrase; give one without"
                              : "holds no private key in PEM");
  }
  if (X509_check_private_key(leaf.get(), key.get()) != 1) {
    return key_file.Error(
        absl::StrCat("is not the key of the first certificate in ",
                     absl::Utf8SafeCHexEscape(cert_path)));
  }
  // The system's policy may forbid a short key, or a weak signature.
  const TlsContext context(SSL_CTX_new(TLS_method()));
  if (SSL_CTX_use_certificate(context.get(), leaf.get()) != 1) {
    return cert_file.Error(absl::NullSafeStringView(
        ERR_reason_error_string(ERR_peek_last_error())));
  }
  for (const Certificate& each : chain)
    identity.start =
        std::max(identity.start, TimeOf(X509_get0_notBefore(each.get())));
  identity.expiry = TimeOf(X509_get0_notAfter(leaf.get()));
  if (identity.expiry < absl::Now()) {
    return cert_file.Error(absl::StrCat(
        "expired at ", absl::FormatTime(identity.expiry, absl::UTCTimeZone())));
  }
  return identity;
}

}  // namespace tileplan
