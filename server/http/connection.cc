#include "server/http/connection.h"

#include <poll.h>

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/status.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/base/error.h"

namespace tileplan::http {
namespace {

// For a head, and then for a body, which gets more as its bytes come.
constexpr auto kPatience = std::chrono::seconds(5);
constexpr int64_t kLeastBytesPerMs = 256;
// Above Prometheus's default of a minute between scrapes, which reuse one
// connection.
constexpr auto kIdleTime = std::chrono::seconds(75);
constexpr auto kLeavingTime = std::chrono::seconds(2);
// Bodies up to this are always taken, so large ones cannot crowd them out.
constexpr int64_t kSmallBodyBytes = 64 << 10;
constexpr char kTlsHandshake = 0x16;  // RFC 8446, section 5.1.

auto TimeFor(int64_t bytes) {
  return kPatience + std::chrono::milliseconds(bytes / kLeastBytesPerMs);
}

absl::Status Busy(absl::string_view what) {
  return CallError(Reason::kOverloaded,
                   absl::StrCat("the server holds too many ", what,
                                " over HTTP; try again shortly"));
}

bool HasHungUp(int socket) {
  pollfd watched = {socket, POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace

Connection::Connection(Port& port, asio::ip::tcp::socket socket)
    : port_(port),
      socket_(std::move(socket)),
      timer_(socket_.get_executor()),
      opened_(absl::Now()) {}

void Connection::Start() {
  place_ =
      port_.connections.insert(port_.connections.end(), shared_from_this());
  SetDeadline(Clock::now() + kPatience);
  socket_.async_receive(asio::buffer(chunk_, 1),
                        asio::socket_base::message_peek,
                        [this, self = shared_from_this()](Error error, size_t) {
                          if (error) return Close();
                          chunk_[0] == kTlsHandshake ? Shake() : Read();
                        });
}

void Connection::Close() {
  if (std::exchange(state_, State::kClosed) == State::kClosed) return;
  Error ignored;
  socket_.close(ignored);
  timer_.cancel();
  Hold(0);
  port_.connections.erase(place_);
}

void Connection::Shake() {
  asio::ssl::context* context = port_.tls();
  if (context == nullptr) return Close();
  tls_.emplace(socket_, *context);
  tls_->async_handshake(asio::ssl::stream_base::server,
                        [this, self = shared_from_this()](Error error) {
                          error ? Close() : Read();
                        });
}

void Connection::Read() {
  auto then = [self = shared_from_this()](Error error, size_t size) {
    self->OnRead(error, size);
  };
  tls_ ? tls_->async_read_some(asio::buffer(chunk_), std::move(then))
       : socket_.async_read_some(asio::buffer(chunk_), std::move(then));
}

void Connection::OnRead(Error error, size_t size) {
  if (state_ == State::kClosed) return;
  if (is_late_) {
    return Refuse(
        408,
        absl::DeadlineExceededError(absl::StrCat(
            "the request came too slowly: its headers and its body get ",
            kPatience.count(), " s each, and the body a second more for each ",
            kLeastBytesPerMs, " kB")));
  }
  if (error) return Close();
  if (!reader_.has_begun()) SetDeadline(Clock::now() + kPatience);
  reader_.Add({chunk_.data(), size});
  Advance();
}

void Connection::Advance() {
  if (const absl::Status status = reader_.Parse(); !status.ok())
    return Refuse(absl::IsResourceExhausted(status) ? 431 : 400, status);
  if (!reader_.has_head()) return Read();
  call_ ? ReadBody() : Route();
}

void Connection::Route() {
  Head head = reader_.head();
  head.is_tls = tls_.has_value();
  wants_only_head_ = head.method == "HEAD";
  auto route = port_.site.route(head);
  if (auto* response = std::get_if<Response>(&route))
    return Send(std::move(*response), /*goes_on=*/reader_.is_whole());
  call_ = std::get<Call>(std::move(route));
  body_start_ = Clock::now();
  if (std::cmp_greater(reader_.declared_bytes().value_or(0),
                       call_->max_body_bytes))
    return ReadBody();
  if (!reader_.expects_continue()) return Advance();
  out_head_ = "HTTP/1.1 100 Continue\r\n\r\n";
  Write(&Connection::Advance);
}

void Connection::ReadBody() {
  const int64_t bytes = reader_.body_bytes();
  if (std::cmp_greater(reader_.declared_bytes().value_or(bytes),
                       call_->max_body_bytes)) {
    return Refuse(
        413, CallError(Reason::kLimitExceeded,
                       absl::StrCat("the body is larger than the limit of ",
                                    call_->max_body_bytes, " bytes")));
  }
  if (!Hold(bytes)) return Refuse(503, Busy("large requests"));
  if (reader_.is_whole()) return Answer();
  SetDeadline(body_start_ + TimeFor(bytes));
  Read();
}

void Connection::Answer() {
  if (port_.call_count >= port_.max_calls) return Refuse(503, Busy("calls"));
  ++port_.call_count;
  state_ = State::kAnswering;
  SetDeadline(Clock::time_point::max());
  // Weakly, so that the connection is never freed on another thread.
  auto give_up = call_->answer(
      reader_.TakeBody(),
      [weak = weak_from_this(),
       executor = socket_.get_executor()](Response response) {
        asio::post(executor, [weak, response = std::move(response)]() mutable {
          if (const auto self = weak.lock())
            self->OnAnswer(std::move(response));
        });
      });
  socket_.async_wait(asio::socket_base::wait_read,
                     [this, self = shared_from_this(),
                      give_up = std::move(give_up)](Error error) {
                       if (!error && HasHungUp(socket_.native_handle()))
                         give_up();
                     });
}

void Connection::OnAnswer(Response response) {
  --port_.call_count;
  Error ignored;
  socket_.cancel(ignored);
  if (!Hold(std::ssize(response.body)))
    response = port_.site.refuse(503, Busy("large replies"));
  Send(std::move(response), /*goes_on=*/true);
}

void Connection::Refuse(int status, const absl::Status& cause) {
  if (call_) call_->on_refusal(cause);
  reader_.TakeBody();
  Hold(0);
  Send(port_.site.refuse(status, cause), /*goes_on=*/false);
}

void Connection::Send(Response response, bool goes_on) {
  goes_on = goes_on && reader_.keeps_alive() &&
            absl::Now() - opened_ < port_.options.max_connection_age;
  const auto phrase = boost::beast::http::obsolete_reason(
      boost::beast::http::int_to_status(response.status));
  out_head_ = absl::StrCat(
      "HTTP/1.1 ", response.status, " ",
      absl::string_view(phrase.data(), phrase.size()),
      "\r\nContent-Type: ", response.content_type,
      "\r\nContent-Length: ", response.body.size(),
      "\r\nConnection: ", goes_on ? "keep-alive" : "close",
      "\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n");
  for (const auto& [name, value] : response.headers)
    absl::StrAppend(&out_head_, name, ": ", value, "\r\n");
  out_head_ += "\r\n";
  if (!wants_only_head_) out_body_ = std::move(response.body);
  state_ = State::kWriting;
  SetDeadline(Clock::now() + TimeFor(std::ssize(out_body_)));
  Write(goes_on ? &Connection::AwaitNext : &Connection::Leave);
}

void Connection::Write(void (Connection::*then)()) {
  const std::array pieces = {asio::buffer(out_head_), asio::buffer(out_body_)};
  auto done = [this, then, self = shared_from_this()](Error error, size_t) {
    if (error || state_ == State::kClosed) return Close();
    std::string().swap(out_body_);
    Hold(0);
    (this->*then)();
  };
  tls_ ? asio::async_write(*tls_, pieces, std::move(done))
       : asio::async_write(socket_, pieces, std::move(done));
}

void Connection::AwaitNext() {
  state_ = State::kReading;
  wants_only_head_ = false;
  call_.reset();
  reader_.Next();
  port_.connections.splice(port_.connections.end(), port_.connections, place_);
  SetDeadline(Clock::now() + (reader_.has_begun() ? kPatience : kIdleTime));
  Advance();
}

void Connection::Leave() {
  state_ = State::kLeaving;
  SetDeadline(Clock::now() + kLeavingTime);
  auto then = [this, self = shared_from_this()](Error error) {
    socket_.shutdown(asio::socket_base::shutdown_send, error);
    Discard();
  };
  tls_ ? tls_->async_shutdown(std::move(then)) : then({});
}

// Closing with bytes unread would reset the connection, and the client would
// lose the response that says why.
void Connection::Discard() {
  socket_.async_read_some(
      asio::buffer(chunk_),
      [this, self = shared_from_this()](Error error, size_t) {
        error ? Close() : Discard();
      });
}

bool Connection::Hold(int64_t bytes) {
  port_.held_bytes -= std::exchange(held_bytes_, 0);
  if (bytes <= kSmallBodyBytes) return true;
  if (port_.held_bytes > 0 &&
      port_.held_bytes + bytes > port_.options.max_held_bytes)
    return false;
  held_bytes_ = bytes;
  port_.held_bytes += bytes;
  return true;
}

void Connection::SetDeadline(Clock::time_point deadline) {
  timer_.expires_at(deadline);
  timer_.async_wait([this, self = shared_from_this()](Error error) {
    if (error || timer_.expiry() > Clock::now()) return;
    if (state_ != State::kReading || !reader_.has_begun() ||
        std::exchange(is_late_, true))
      return Close();
    // The read then ends, and the client is told why.
    socket_.cancel(error);
    SetDeadline(Clock::now() + kLeavingTime);
  });
}

}  // namespace tileplan::http
