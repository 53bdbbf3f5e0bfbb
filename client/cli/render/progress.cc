#include "client/cli/render/progress.h"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "absl/strings/str_format.h"

namespace tileplan::cli {
namespace {

using ProgressClock = std::chrono::steady_clock;

constexpr auto kQuietTime = std::chrono::seconds(2);
constexpr char kEraseLine[] = "\r\x1b[K";

// From the command's start, so that many short tasks count as a long one.
const ProgressClock::time_point kCommandStart = ProgressClock::now();

struct StatusLine {
  void Erase() {
    if (std::exchange(is_drawn, false)) std::fputs(kEraseLine, stderr);
  }

  std::mutex mutex;
  bool is_drawn = false;
  std::string task;
} status_line;

bool CanDraw() {
  return isatty(STDERR_FILENO) != 0 &&
         absl::NullSafeStringView(std::getenv("TERM")) != "dumb";
}

void Paint(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(status_line.mutex);
  for (auto next = kCommandStart + kQuietTime;;
       next = ProgressClock::now() + std::chrono::milliseconds(250)) {
    never.wait_until(lock, stop, next, [] { return false; });
    if (stop.stop_requested()) return;
    const std::chrono::duration<double> spent =
        ProgressClock::now() - kCommandStart;
    absl::FPrintF(stderr, "%stileplan: %s, %.0f s", kEraseLine,
                  status_line.task, spent.count());
    status_line.is_drawn = true;
  }
}

}  // namespace

Progress::Progress(std::string task) {
  if (!CanDraw()) return;
  status_line.task = std::move(task);
  painter_ = std::jthread(Paint);
}

Progress::~Progress() {
  painter_ = {};
  status_line.Erase();
}

void Tell(absl::string_view news) {
  const std::lock_guard lock(status_line.mutex);
  status_line.Erase();
  absl::FPrintF(stderr, "tileplan: %s\n", news);
}

void TellHowFar(absl::string_view how_far) {
  if (!CanDraw()) return Tell(how_far);
  const std::lock_guard lock(status_line.mutex);
  status_line.task = std::string(how_far);
}

}  // namespace tileplan::cli
