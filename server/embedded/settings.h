#ifndef TILEPLAN_SERVER_EMBEDDED_SETTINGS_H_
#define TILEPLAN_SERVER_EMBEDDED_SETTINGS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/flags/planning_options.h"
#include "server/rpc/limits.h"

namespace tileplan::embedded {

struct Settings {
  PlanningOptions planning;
  Limits limits;
  int64_t thread_count = 1;
};

// From the variables that the server would read for these.
absl::StatusOr<Settings> ReadSettings();

}  // namespace tileplan::embedded

#endif  // TILEPLAN_SERVER_EMBEDDED_SETTINGS_H_
