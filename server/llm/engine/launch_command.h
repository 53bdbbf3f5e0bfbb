// A command that starts an engine, and what its flags are made from.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_LAUNCH_COMMAND_H_
#define TILEPLAN_SERVER_LLM_ENGINE_LAUNCH_COMMAND_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/llm/model/model.h"

namespace tileplan::llm {

struct Deployment;

struct LaunchCommand {
  void Add(const char* flag, const absl::AlphaNum& value) {
    flags.emplace_back(flag);
    flags.emplace_back(value.Piece());
  }

  std::vector<std::string> environment;  // "NAME=value".
  std::vector<std::string> flags;        // One word each.
};

struct LaunchNeeds {
  const Model& model;
  const Deployment& deployment;
  int64_t expert_part_count = 1;
  bool keeps_tower_whole = false;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_LAUNCH_COMMAND_H_
