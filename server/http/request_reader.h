// Parses a connection's requests, as their bytes come.

#ifndef TILEPLAN_SERVER_HTTP_REQUEST_READER_H_
#define TILEPLAN_SERVER_HTTP_REQUEST_READER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/http/site.h"

namespace tileplan::http {

inline constexpr int64_t kMaxHeadBytes = 16 << 10;

class RequestReader {
 public:
  RequestReader();
  ~RequestReader();

  void Add(absl::string_view bytes) {
    pending_.append(bytes.data(), bytes.size());
  }

  // Reads what has come. It stops after the head, so that a request can be
  // refused before its body is kept; call it again to go on.
  absl::Status Parse();

  bool has_begun() const;
  bool has_head() const;
  bool is_whole() const;

  // These four need the head.
  Head head() const;
  std::optional<uint64_t> declared_bytes() const;
  bool expects_continue() const;
  bool keeps_alive() const;

  int64_t body_bytes() const;
  std::string TakeBody();

  // Goes on to the next request, which may have come already.
  void Next();

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
  std::string pending_;
};

}  // namespace tileplan::http

#endif  // TILEPLAN_SERVER_HTTP_REQUEST_READER_H_
