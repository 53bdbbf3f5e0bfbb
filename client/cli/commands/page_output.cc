#include "client/cli/commands/page_output.h"

#include <cstdint>
#include <string>

#include "server/base/file.h"
#include "server/report/page.h"

namespace tileplan::cli {

local::Output PageOutput(const PageFlags& flags) {
  const auto guard = [](const std::string& path) {
    constexpr int64_t kMaxPageBytes = 64 << 20;
    return report::IsOurPage(ReadFile(path, kMaxPageBytes).value_or(""))
               ? ""
               : "it is not a page that tileplan wrote";
  };
  return {flags.path, guard, flags.force};
}

absl::Status CheckPage(const PageFlags& flags) {
  return flags.path.empty() ? absl::OkStatus() : PageOutput(flags).Check();
}

}  // namespace tileplan::cli
