#include "client/cli/commands/page_output.h"

#include <cstdint>
#include <string>

#include "client/cli/render/page.h"
#include "server/base/file.h"

namespace tileplan::cli {

local::Output PageOutput(const PageFlags& flags) {
  const auto guard = [](const std::string& path) {
    constexpr int64_t kMaxPageBytes = 64 << 20;
    return IsOurPage(ReadFile(path, kMaxPageBytes).value_or(""))
               ? ""
               : "it is not a page that tileplan wrote";
  };
  return {flags.path, guard, flags.force};
}

absl::Status CheckPage(const PageFlags& flags) {
  return flags.path.empty() ? absl::OkStatus() : PageOutput(flags).Check();
}

}  // namespace tileplan::cli
