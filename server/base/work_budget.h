// A bound on the computing that one request may cause.

#ifndef TILEPLAN_SERVER_BASE_WORK_BUDGET_H_
#define TILEPLAN_SERVER_BASE_WORK_BUDGET_H_

#include <cstdint>
#include <functional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tileplan {

// Threads that may lend a hand.
class Helpers {
 public:
  virtual ~Helpers() = default;

  // Runs `work` on this thread, and on up to `most` others that are idle.
  // Returns when all have.
  virtual void Share(int64_t most, absl::FunctionRef<void()> work) = 0;
};

// Work is counted and never timed, so every replica refuses the same requests.
// One unit is about the cost of scoring one candidate. Code pays before it
// computes. Not thread-safe.
class WorkBudget {
 public:
  // `abandoned`, if given, is thread-safe and says whether the answer is no
  // longer wanted.
  explicit WorkBudget(int64_t units, std::function<bool()> abandoned = nullptr,
                      Helpers* helpers = nullptr)
      : total_units_(units),
        left_units_(units),
        abandoned_(std::move(abandoned)),
        helpers_(helpers) {}

  // Takes `units`, or takes nothing and fails with LIMIT_EXCEEDED. `task`
  // names the work in the error: "ranking the candidates".
  absl::Status Spend(int64_t units, absl::string_view task);

  // CANCELLED once the answer is abandoned. Long loops ask as they go, and so
  // does Spend.
  absl::Status CheckWanted() const;

  // Has the effect of running parts 0 to `count` - 1 in turn on this budget
  // until one fails, but shares them with the helpers. So parts must be
  // independent, and one may be run twice.
  absl::Status ForEachPart(
      int64_t count,
      absl::FunctionRef<absl::Status(int64_t, WorkBudget&)> run_part);

  // Whether any Spend has failed.
  bool exceeded() const { return exceeded_; }

 private:
  int64_t total_units_;
  int64_t left_units_;
  std::function<bool()> abandoned_;
  Helpers* helpers_;
  bool exceeded_ = false;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_WORK_BUDGET_H_
