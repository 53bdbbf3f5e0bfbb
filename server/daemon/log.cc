#include "server/daemon/log.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

#include "absl/time/clock.h"
#include "nlohmann/json.hpp"

namespace tileplan {
namespace {

constexpr size_t kMaxQueuedBytes = 64 << 10;  // As much again as a pipe holds.

std::string LineOf(LogLevel level, absl::string_view message,
                   std::initializer_list<LogField> fields) {
  using Json = nlohmann::ordered_json;
  constexpr const char* kLevelNames[] = {"info", "warning", "error"};
  Json line = {{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(),
                                         absl::UTCTimeZone())},
               {"level", kLevelNames[static_cast<int>(level)]},
               {"message", std::string(message)}};
  for (const LogField& field : fields) {
    std::visit([&](const auto& value) { line[field.first] = value; },
               field.second);
  }
  return line.dump(-1, ' ', /*ensure_ascii=*/true,
                   Json::error_handler_t::replace) +
         "\n";
}

// Not through stdio, whose lock the exit would wait for.
bool WriteLine(absl::string_view line) {
  while (!line.empty()) {
    const ssize_t count = write(STDERR_FILENO, line.data(), line.size());
    if (count >= 0) {
      line.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd reader = {STDERR_FILENO, POLLOUT};
      poll(&reader, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

class LogQueue {
 public:
  LogQueue() {
    // The thread must not take the signals that another waits for.
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    std::thread(&LogQueue::WriteForEver, this).detach();
    pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  }

  void Add(std::string line) {
    const std::lock_guard lock(mutex_);
    if (queued_bytes_ >= kMaxQueuedBytes) {
      ++dropped_count_;
    } else {
      Push(std::move(line));
    }
  }

  int64_t dropped_count() {
    const std::lock_guard lock(mutex_);
    return dropped_count_;
  }

  void Flush() {
    using std::chrono_literals::operator""ms;
    const auto deadline = std::chrono::steady_clock::now() + 2000ms;
    std::unique_lock lock(mutex_);
    while (!lines_.empty() && std::chrono::steady_clock::now() < deadline &&
           changed_.wait_for(lock, 500ms) == std::cv_status::no_timeout) {
    }
  }

 private:
  void Push(std::string line) {
    queued_bytes_ += line.size();
    lines_.push_back(std::move(line));
    changed_.notify_all();
  }

  void WriteForEver() {
    int64_t reported_count = 0;
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return !lines_.empty(); });
      const std::string& line = lines_.front();
      lock.unlock();
      const bool written = WriteLine(line);
      lock.lock();
      queued_bytes_ -= line.size();
      lines_.pop_front();
      if (!written) {
        ++dropped_count_;
      } else if (lines_.empty() && dropped_count_ > reported_count) {
        Push(LineOf(LogLevel::kWarning, "log lines were dropped",
                    {{"count", dropped_count_ - reported_count}}));
        reported_count = dropped_count_;
      }
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> lines_;  // The first may be on its way out.
  size_t queued_bytes_ = 0;
  int64_t dropped_count_ = 0;
};

LogQueue& Queue() {
  static auto* const kQueue =
      new LogQueue;  // gRPC's threads may log until the exit.
  return *kQueue;
}

}  // namespace

void Log(LogLevel level, absl::string_view message,
         std::initializer_list<LogField> fields) {
  Queue().Add(LineOf(level, message, fields));
}

int64_t DroppedLogLineCount() { return Queue().dropped_count(); }

void FlushLog() { Queue().Flush(); }

}  // namespace tileplan
