#include "server/local/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/base/error.h"

namespace tileplan::local {
namespace {

constexpr long kConnectSeconds =
    10;  // NOLINT(google-runtime-int): libcurl's type.
constexpr long kTotalSeconds = 120;  // NOLINT(google-runtime-int)

struct Curl {
  decltype(&curl_easy_init) init;
  decltype(&curl_easy_setopt) set;
  decltype(&curl_easy_perform) perform;
  decltype(&curl_easy_getinfo) get;
  decltype(&curl_easy_cleanup) clean_up;
};

absl::StatusOr<Curl> LoadCurl() {
  void* library = dlopen("libcurl.so.4", RTLD_LAZY);
  const auto load = [&]<typename Function>(Function& function,
                                           const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  Curl curl = {};
  if (library != nullptr && load(curl.init, "curl_easy_init") &&
      load(curl.set, "curl_easy_setopt") &&
      load(curl.perform, "curl_easy_perform") &&
      load(curl.get, "curl_easy_getinfo") &&
      load(curl.clean_up, "curl_easy_cleanup"))
    return curl;
  return absl::FailedPreconditionError(
      absl::StrCat("it takes libcurl, which comes with curl: ", dlerror()));
}

struct Sink {
  std::string& text;
  size_t most_bytes;
  bool is_full = false;
};

size_t Keep(char* data, size_t /*one*/, size_t size, void* context) {
  Sink& sink = *static_cast<Sink*>(context);
  sink.is_full = sink.text.size() + size > sink.most_bytes;
  if (sink.is_full) return 0;
  sink.text.append(data, size);
  return size;
}

}  // namespace

std::string HttpReply::Header(absl::string_view name) const {
  for (const absl::string_view line : absl::StrSplit(headers, '\n')) {
    if (absl::StartsWithIgnoreCase(line, absl::StrCat(name, ":")))
      return std::string(
          absl::StripAsciiWhitespace(line.substr(name.size() + 1)));
  }
  return "";
}

absl::StatusOr<HttpReply> HttpGet(const std::string& url,
                                  const std::string& token, int64_t max_bytes) {
  TILEPLAN_ASSIGN_OR_RETURN(const Curl curl, LoadCurl());
  const std::unique_ptr<CURL, decltype(curl.clean_up)> owner(curl.init(),
                                                             curl.clean_up);
  CURL* handle = owner.get();
  if (handle == nullptr) return absl::InternalError("libcurl did not start");
  HttpReply reply;
  Sink body = {reply.body, static_cast<size_t>(max_bytes)};
  Sink headers = {reply.headers, 1 << 20};
  char cause[CURL_ERROR_SIZE] = "";
  curl.set(handle, CURLOPT_URL, url.c_str());
  curl.set(handle, CURLOPT_USERAGENT, "tileplan");
  curl.set(handle, CURLOPT_ERRORBUFFER, cause);
  curl.set(handle, CURLOPT_WRITEFUNCTION, Keep);
  curl.set(handle, CURLOPT_WRITEDATA, &body);
  curl.set(handle, CURLOPT_HEADERFUNCTION, Keep);
  curl.set(handle, CURLOPT_HEADERDATA, &headers);
  curl.set(handle, CURLOPT_NOSIGNAL, 1L);
  curl.set(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl.set(handle, CURLOPT_TIMEOUT, kTotalSeconds);
  curl.set(handle, CURLOPT_FOLLOWLOCATION, 1L);
  curl.set(handle, CURLOPT_MAXREDIRS, 10L);
  // Their successors are newer than the libcurl of some systems.
  CURL_IGNORE_DEPRECATION(
      curl.set(handle, CURLOPT_PROTOCOLS,
               0L + CURLPROTO_HTTP + CURLPROTO_HTTPS);
      if (url.starts_with("https:"))
          curl.set(handle, CURLOPT_REDIR_PROTOCOLS, 0L + CURLPROTO_HTTPS);)
  // The second wins, as it is the one that huggingface_hub follows.
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* file = std::getenv(variable);
        file != nullptr && *file != '\0')
      curl.set(handle, CURLOPT_CAINFO, file);
  }
  std::string header = "Authorization: Bearer " + token;
  curl_slist list = {header.data(), nullptr};
  if (!token.empty()) curl.set(handle, CURLOPT_HTTPHEADER, &list);

  const CURLcode result = curl.perform(handle);
  if (body.is_full)
    return absl::ResourceExhaustedError(
        absl::StrCat("it is over the limit of ", max_bytes, " bytes"));
  if (result != CURLE_OK)
    return absl::UnavailableError(absl::StrCat(
        absl::CHexEscape(cause), " (libcurl's error ", result, ")"));
  long status = 0;  // NOLINT(google-runtime-int)
  curl.get(handle, CURLINFO_RESPONSE_CODE, &status);
  reply.status = status;
  return reply;
}

}  // namespace tileplan::local
