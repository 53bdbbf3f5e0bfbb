#include "server/embedded/python_host.h"

#include <unistd.h>

#include <cfenv>
#include <exception>
#include <new>
#include <system_error>
#include <utility>
#include <vector>

namespace tileplan::embedded {
namespace {

// A fifth of the time for which Python lets one of its own threads keep the
// GIL.
constexpr std::chrono::milliseconds kLongestWithGil(1);
constexpr std::chrono::milliseconds kSignalInterval(50);

// Never freed, as a daemon thread may be in it while the process exits.
ForkGate* gate = new ForkGate;
thread_local int64_t run_count = 0;

// Answers must not depend on a host that flushes denormals, as torch can.
class DefaultFloats {
 public:
  DefaultFloats() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloats() { std::fesetenv(&hosts_); }

 private:
  std::fenv_t hosts_;
};

std::exception_ptr FailureOf(absl::FunctionRef<void()> work) {
  try {
    const DefaultFloats floats;
    work();
  } catch (const std::exception&) {
    return std::current_exception();
  }
  return nullptr;
}

void Raise(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace

ForkGate& Gate() { return *gate; }

void ReplaceGate() { gate = new ForkGate; }

PythonHost::PythonHost(double timeout_s) {
  const Clock::time_point now = Clock::now();
  next_look_ = now + kLongestWithGil;
  deadline_ = now + std::chrono::duration_cast<Clock::duration>(
                        std::chrono::duration<double>(timeout_s));
}

bool PythonHost::Run(absl::FunctionRef<void()> work) {
  std::exception_ptr failure;
  do {
    ++run_count;
    has_given_up_ = must_repeat_ = false;
    failure = FailureOf(work);
    TakeGil();
    if (PyErr_Occurred() != nullptr) return false;
  } while (must_repeat_);
  if (failure) Raise(failure);
  return !failure &&
         (warning_.empty() || PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s",
                                               warning_.c_str()) == 0);
}

void PythonHost::ExpectDelay() {
  if (released_ != nullptr) return;
  released_ = PyEval_SaveThread();
  gate->Enter();
}

void PythonHost::TakeGil() {
  if (released_ == nullptr) return;
  gate->Leave();
  try {
    PyEval_RestoreThread(std::exchange(released_, nullptr));
  } catch (...) {
    // Python is exiting, and ends a daemon thread by unwinding its stack. Our
    // destructors would run with no GIL, so it sleeps, as it does from 3.14 on.
    while (true) pause();
  }
}

bool PythonHost::HasGivenUp() {
  if (has_given_up_) return true;
  const bool is_caller = std::this_thread::get_id() == thread_;
  if (!is_caller || released_ != nullptr) gate->YieldToForks();
  if (!is_caller) return false;
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kSignalInterval;
  if (now >= deadline_) return has_given_up_ = is_late_ = true;
  RunSignalHandlers();
  ExpectDelay();
  return has_given_up_;
}

void PythonHost::RunSignalHandlers() {
  TakeGil();
  const int64_t runs_before = run_count;
  const bool has_raised = PyErr_CheckSignals() != 0;
  // A handler that called us has used this thread's scratch space.
  must_repeat_ = run_count != runs_before;
  has_given_up_ = has_raised || must_repeat_;
}

void PythonHost::RunOnThreads(int64_t count, absl::FunctionRef<void()> work) {
  ExpectDelay();
  std::vector<std::exception_ptr> failures(count + 1);
  std::vector<std::jthread> helpers;
  helpers.reserve(count);
  try {
    for (int64_t i = 0; i < count; ++i) {
      helpers.emplace_back([work, &failure = failures[i]] {
        gate->Enter();
        failure = FailureOf(work);
        gate->Leave();
      });
    }
  } catch (const std::system_error&) {
    // The threads that did start can do it all.
  }
  failures.back() = FailureOf(work);
  gate->Leave();  // The helpers may be waiting for a fork that waits for us.
  helpers.clear();
  gate->Enter();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace tileplan::embedded
