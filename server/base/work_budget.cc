#include "server/base/work_budget.h"

#include <atomic>

#include "absl/strings/str_format.h"
#include "server/base/error.h"

namespace tileplan {

absl::Status WorkBudget::CheckWanted() const {
  if (abandoned_ && abandoned_())
    return absl::CancelledError("the caller has gone");
  return absl::OkStatus();
}

absl::Status WorkBudget::Spend(int64_t units, absl::string_view task) {
  TILEPLAN_RETURN_IF_ERROR(CheckWanted());
  if (units <= left_units_) {
    left_units_ -= units;
    return absl::OkStatus();
  }
  exceeded_ = true;
  return CallError(
      Reason::kLimitExceeded,
      absl::StrFormat("%s takes %d units of work, and the request has %d left "
                      "of its %d; ask for less in each call",
                      task, units, left_units_, total_units_));
}

absl::Status WorkBudget::ForEachPart(
    int64_t count,
    absl::FunctionRef<absl::Status(int64_t, WorkBudget&)> run_part) {
  if (helpers_ != nullptr && count > 1) {
    std::atomic<int64_t> next = 0;
    std::atomic<int64_t> left = left_units_;
    std::atomic<bool> is_spoilt = false;
    helpers_->Share(count - 1, [&] {
      for (int64_t part = next++; part < count && !is_spoilt; part = next++) {
        const int64_t granted = left;
        WorkBudget own(granted, abandoned_);
        const bool is_whole = run_part(part, own).ok() && !own.exceeded_;
        if (!is_whole || (left -= granted - own.left_units_) < 0)
          is_spoilt = true;
      }
    });
    if (!is_spoilt) {
      left_units_ = left;
      return absl::OkStatus();
    }
    // Which part fails first must not depend on timing, so start again in turn.
  }
  for (int64_t part = 0; part < count; ++part)
    TILEPLAN_RETURN_IF_ERROR(run_part(part, *this));
  return absl::OkStatus();
}

}  // namespace tileplan
