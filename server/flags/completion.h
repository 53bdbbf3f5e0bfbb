// Completes a command line from the program's own flags. The shells' scripts,
// which `tileplan completion` prints, ask by running `PROGRAM --complete
// WORD...`.

#ifndef TILEPLAN_SERVER_FLAGS_COMPLETION_H_
#define TILEPLAN_SERVER_FLAGS_COMPLETION_H_

#include <map>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_format.h"
#include "server/hardware/profiles.h"

namespace tileplan {

// The values of flags, by their long names.
using FlagValues = std::map<std::string, std::vector<std::string>>;

// What may stand after `words`. None means that the shell should offer files.
inline std::vector<std::string> Candidates(
    const CLI::App& program, const std::vector<std::string>& words,
    bool wants_flag, const FlagValues& values) {
  const CLI::App* app = &program;
  std::vector<std::string> candidates;
  for (const CLI::App* command : program.get_subcommands(nullptr)) {
    if (!words.empty() && command->get_name() == words[0]) app = command;
    if (words.empty() && !wants_flag) candidates.push_back(command->get_name());
  }
  if (!candidates.empty()) return candidates;
  if (!wants_flag && !words.empty()) {
    const auto found = values.find(words.back());
    return found == values.end() ? candidates : found->second;
  }
  std::vector<const CLI::App*> groups = app->get_subcommands(
      [](const CLI::App* group) { return group->get_name().empty(); });
  groups.push_back(app);
  for (const CLI::App* group : groups) {
    for (const CLI::Option* option : group->get_options()) {
      for (const std::string& name : option->get_lnames())
        candidates.push_back("--" + name);
    }
  }
  return candidates;
}

// Returns false unless the arguments ask for completion. Their last is the word
// under the cursor.
inline bool Complete(const CLI::App& program,
                     std::vector<std::string> arguments,
                     FlagValues values = {}) {
  if (arguments.size() < 2 || arguments[0] != "--complete") return false;
  const std::string start = arguments.back();
  arguments = {arguments.begin() + 1, arguments.end() - 1};
  for (const Device& profile : Profiles())
    values["--device"].push_back(profile.name);
  for (const std::string& word :
       Candidates(program, arguments, start.starts_with('-'), values)) {
    if (word.starts_with(start)) absl::PrintF("%s\n", word);
  }
  return true;
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_FLAGS_COMPLETION_H_
