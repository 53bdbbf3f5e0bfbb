#include "server/daemon/process.h"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <fstream>

namespace tileplan {

void RaiseOpenFileLimit() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

StopSignals::StopSignals() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGTERM);
  sigaddset(&signals_, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  // Losing the log's reader is no reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If ignored, it hides how the probe ended.
}

// Polls for the parent, because the kernel's parent-death signal comes when the
// thread that started us ends, and a pipe would be held open by forked workers.
std::string StopSignals::Wait(int parent_pid) const {
  constexpr timespec kPollInterval = {.tv_nsec = 100'000'000};
  while (parent_pid == 0 || getppid() == parent_pid) {
    const int signal = sigtimedwait(&signals_, nullptr,
                                    parent_pid == 0 ? nullptr : &kPollInterval);
    if (signal > 0) return signal == SIGINT ? "SIGINT" : "SIGTERM";
  }
  return "the parent has exited";
}

void StopSignals::Sleep(absl::Duration duration) const {
  const timespec timeout = absl::ToTimespec(duration);
  sigtimedwait(&signals_, nullptr, &timeout);
}

ProcessUsage MeasureProcess() {
  double size_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> size_pages >> resident_pages;
  return {.cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
          .resident_bytes = resident_pages * getpagesize()};
}

}  // namespace tileplan
