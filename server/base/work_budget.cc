#include "server/base/work_budget.h"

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

}  // namespace tileplan
