#include "server/embedded/settings.h"

#include <string>
#include <vector>

#include "server/flags/server_flags.h"

namespace tileplan::embedded {

absl::StatusOr<Settings> ReadSettings() {
  Settings settings;
  CLI::App app;
  ServerFlags flags(app);
  AddPlanningFlags(flags, settings.planning);
  AddThreadsFlag(flags, settings.thread_count);
  AddLimitFlags(flags, settings.limits);
  try {
    app.parse(std::vector<std::string>());
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  CompleteLimits(app, settings.limits);
  return settings;
}

}  // namespace tileplan::embedded
