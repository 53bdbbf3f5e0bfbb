// What the shells are told.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_COMPLETION_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_COMPLETION_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace tileplan::cli {

// Prints the script for "bash" or "zsh".
absl::Status RunCompletion(const std::string& shell);

// By the word that comes before them.
std::map<std::string, std::vector<std::string>> CompletedValues();

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_COMPLETION_H_
