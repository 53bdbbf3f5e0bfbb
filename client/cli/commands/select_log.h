// tileplan select --from: a pick for each distinct GEMM in a log.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_SELECT_LOG_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_SELECT_LOG_H_

#include <string>

#include "absl/status/status.h"
#include "client/cli/commands/commands.h"
#include "tileplan/v1/kernel.pb.h"

namespace tileplan::cli {

// `path` may be "-" for standard input. `pattern` has the selection, and one
// problem that supplies whatever a line leaves out.
absl::Status SelectFromLog(const CommonFlags& common, const std::string& path,
                           v1::SelectKernelsRequest pattern);

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_SELECT_LOG_H_
