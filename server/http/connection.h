// One client of the HTTP server. All of it runs on the server's thread.

#ifndef TILEPLAN_SERVER_HTTP_CONNECTION_H_
#define TILEPLAN_SERVER_HTTP_CONNECTION_H_

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "server/http/request_reader.h"
#include "server/http/server.h"

namespace tileplan::http {

namespace asio = boost::asio;

class Connection;

// What the connections share.
struct Port {
  Site site;
  ServerOptions options;
  std::function<asio::ssl::context*()> tls;  // Gives null if there is none.
  int64_t max_calls = 0;
  int64_t call_count = 0;
  int64_t held_bytes = 0;
  // Those that have waited longest for a request come first.
  std::list<std::shared_ptr<Connection>> connections;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Port& port, asio::ip::tcp::socket socket);

  void Start();
  void Close();

  bool is_answering() const { return state_ == State::kAnswering; }
  bool is_writing() const { return state_ == State::kWriting; }

 private:
  using Clock = std::chrono::steady_clock;
  using Error = boost::system::error_code;
  enum class State { kReading, kAnswering, kWriting, kLeaving, kClosed };

  void Shake();
  void Read();
  void OnRead(Error error, size_t size);
  void Advance();
  void Route();
  void ReadBody();
  void Answer();
  void OnAnswer(Response response);
  void Refuse(int status, const absl::Status& cause);
  void Send(Response response, bool goes_on);
  void Write(void (Connection::*then)());
  void AwaitNext();
  void Leave();
  void Discard();

  // Whether there was room.
  bool Hold(int64_t bytes);
  void SetDeadline(Clock::time_point deadline);

  Port& port_;
  decltype(Port::connections)::iterator place_;
  asio::ip::tcp::socket socket_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
  asio::steady_timer timer_;
  const absl::Time opened_;

  State state_ = State::kReading;
  bool is_late_ = false;
  bool wants_only_head_ = false;
  RequestReader reader_;
  std::optional<Call> call_;
  Clock::time_point body_start_;
  int64_t held_bytes_ = 0;
  std::array<char, 16 << 10> chunk_;  // The most in one record of TLS.
  std::string out_head_;
  std::string out_body_;
};

}  // namespace tileplan::http

#endif  // TILEPLAN_SERVER_HTTP_CONNECTION_H_
