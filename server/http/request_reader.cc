#include "server/http/request_reader.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <limits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/base/error.h"

namespace tileplan::http {
namespace {

namespace beast = boost::beast::http;

std::string Text(boost::beast::string_view view) {
  return {view.data(), view.size()};
}

absl::Status NotHttp(const std::string& cause) {
  return CallError(Reason::kInvalidField,
                   "the request is not HTTP/1.1: " + cause);
}

}  // namespace

// Takes memory for the bytes that come, and not for those that are promised.
struct GrowingBody : beast::string_body {
  struct reader : beast::string_body::reader {
    using beast::string_body::reader::reader;
    static void init(const boost::optional<uint64_t>& /*length*/,
                     boost::beast::error_code& error) {
      error = {};
    }
  };
};

struct RequestReader::Parser : beast::request_parser<GrowingBody> {
  Parser() {
    header_limit(kMaxHeadBytes);
    body_limit(
        std::numeric_limits<uint64_t>::max());  // Each route has its own.
  }

  std::string Field(beast::field name) const { return Text(get()[name]); }
};

RequestReader::RequestReader() { Next(); }
RequestReader::~RequestReader() = default;

absl::Status RequestReader::Parse() {
  const bool had_head = has_head();
  boost::beast::error_code error;
  size_t used = 0;
  while (!error && used < pending_.size() && !is_whole() &&
         has_head() == had_head)
    used += parser_->put(boost::asio::buffer(pending_) + used, error);
  pending_.erase(0, used);

  // Only newer releases of Beast limit the line that starts a chunk.
  if (error == beast::error::need_more && std::ssize(pending_) > kMaxHeadBytes)
    error = has_head() ? beast::error::bad_chunk_extension
                       : beast::error::header_limit;
  if (error == beast::error::header_limit)
    return CallError(Reason::kLimitExceeded,
                     absl::StrCat("the request's headers pass the limit of ",
                                  kMaxHeadBytes, " bytes"));
  if (error && error != beast::error::need_more)
    return NotHttp(error.message());
  // A proxy in front might disagree on where such a body ends.
  if (has_head() && !parser_->chunked() &&
      parser_->get().count(beast::field::transfer_encoding) > 0)
    return NotHttp("only chunked is known as a Transfer-Encoding");
  return absl::OkStatus();
}

bool RequestReader::has_begun() const {
  return parser_->got_some() || !pending_.empty();
}
bool RequestReader::has_head() const { return parser_->is_header_done(); }
bool RequestReader::is_whole() const { return parser_->is_done(); }

Head RequestReader::head() const {
  std::pair<std::string, std::string> target =
      absl::StrSplit(Text(parser_->get().target()), absl::MaxSplits('?', 1));
  return {.method = Text(parser_->get().method_string()),
          .path = std::move(target.first),
          .query = std::move(target.second),
          .host = parser_->Field(beast::field::host),
          .content_type = parser_->Field(beast::field::content_type),
          .authorization = parser_->Field(beast::field::authorization)};
}

std::optional<uint64_t> RequestReader::declared_bytes() const {
  const auto length = parser_->content_length();
  return length ? std::optional(*length) : std::nullopt;
}

bool RequestReader::expects_continue() const {
  return absl::EqualsIgnoreCase(parser_->Field(beast::field::expect),
                                "100-continue");
}

bool RequestReader::keeps_alive() const { return parser_->keep_alive(); }

int64_t RequestReader::body_bytes() const {
  return std::ssize(parser_->get().body());
}

std::string RequestReader::TakeBody() {
  return std::exchange(parser_->get().body(), {});
}

void RequestReader::Next() { parser_ = std::make_unique<Parser>(); }

}  // namespace tileplan::http
