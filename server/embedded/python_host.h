#ifndef TILEPLAN_SERVER_EMBEDDED_PYTHON_HOST_H_
#define TILEPLAN_SERVER_EMBEDDED_PYTHON_HOST_H_

#include <Python.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>

#include "absl/functional/function_ref.h"
#include "server/embedded/fork_gate.h"
#include "server/embedded/host.h"

namespace tileplan::embedded {

// The process's own.
ForkGate& Gate();
// For a forked child, whose gate knows of threads that it lacks.
void ReplaceGate();

// One call from Python. It keeps the GIL only while it is short, as getting
// that back can take milliseconds.
class PythonHost final : public Host {
 public:
  explicit PythonHost(double timeout_s);

  // Runs `work`, perhaps more than once. Returns with the GIL, and false if an
  // exception has been raised.
  bool Run(absl::FunctionRef<void()> work);

  bool is_late() const { return is_late_; }

  void ExpectDelay() override;
  bool HasGivenUp() override;
  void RunOnThreads(int64_t count, absl::FunctionRef<void()> work) override;
  void Warn(std::string message) override { warning_ = std::move(message); }

 private:
  using Clock = std::chrono::steady_clock;

  void TakeGil();
  void RunSignalHandlers();

  const std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point next_look_;
  Clock::time_point deadline_;
  PyThreadState* released_ = nullptr;  // While set, we are inside the gate.
  std::atomic<bool> has_given_up_ = false;
  bool is_late_ = false;
  bool must_repeat_ = false;
  std::string warning_;
};

}  // namespace tileplan::embedded

#endif  // TILEPLAN_SERVER_EMBEDDED_PYTHON_HOST_H_
