// Where `--html` writes.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_PAGE_OUTPUT_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_PAGE_OUTPUT_H_

#include "absl/status/status.h"
#include "client/cli/commands/model_commands.h"
#include "server/local/output.h"

namespace tileplan::cli {

// It replaces only a page of ours, unless it is forced.
local::Output PageOutput(const PageFlags& flags);

// Fails early if there is a page that could not be written.
absl::Status CheckPage(const PageFlags& flags);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_PAGE_OUTPUT_H_
