#include "server/daemon/acceptor.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/time/clock.h"

namespace tileplan {
namespace {

constexpr int kPauseMs = 100;

// The system gives out the lowest free number, so all below it are taken.
bool HasRoom(int any_fd) {
  constexpr rlim_t kMostKeptBack = 32;
  const int lowest_free = fcntl(any_fd, F_DUPFD_CLOEXEC, 0);
  if (lowest_free < 0) return false;
  close(lowest_free);
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return lowest_free + std::min(kMostKeptBack, limit.rlim_cur / 4) <
         limit.rlim_cur;
}

ino_t InodeOf(int fd) {
  struct stat file = {};
  return fstat(fd, &file) == 0 ? file.st_ino : 0;
}

}  // namespace

void Acceptor::Start(const std::vector<int>& listeners, Hooks hooks) {
  stop_fd_ = eventfd(0, EFD_CLOEXEC);
  thread_ = std::thread(&Acceptor::Run, this, listeners, std::move(hooks));
}

void Acceptor::Stop() {
  if (!thread_.joinable()) return;
  is_stopping_ = true;
  eventfd_write(stop_fd_, 1);
  thread_.join();
  close(stop_fd_);
}

void Acceptor::Run(const std::vector<int>& listeners, const Hooks& hooks) {
  std::vector<pollfd> watched = {{stop_fd_, POLLIN}};
  for (const int listener : listeners) watched.push_back({listener, POLLIN});
  while (!is_stopping_) {
    bool is_full = false;
    for (const int listener : listeners)
      is_full |= !AcceptWaiting(listener, hooks);
    hooks.set_full(is_full);
    // It looks now and then though nobody calls, to keep the readiness true.
    if (is_full || poll(watched.data(), watched.size(), 5 * kPauseMs) < 0)
      absl::SleepFor(absl::Milliseconds(kPauseMs));
  }
}

bool Acceptor::AcceptWaiting(int listener, const Hooks& hooks) {
  constexpr int kMostInTurn = 64;  // Then it is another socket's turn.
  for (int i = 0; i < kMostInTurn; ++i) {
    if (!HasRoom(listener)) return false;
    const int fd =
        accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
      return errno != EMFILE && errno != ENFILE && errno != ENOBUFS &&
             errno != ENOMEM;
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    {
      const std::lock_guard lock(mutex_);
      connections_[fd] = InodeOf(fd);
      ++accepted_count_;
    }
    hooks.take(listener, fd);
  }
  return true;
}

ConnectionCounts Acceptor::counts() {
  const std::lock_guard lock(mutex_);
  std::erase_if(connections_, [](const auto& each) {
    return InodeOf(each.first) != each.second;
  });
  return {std::ssize(connections_), accepted_count_};
}

}  // namespace tileplan
