// A command that starts an engine.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_LAUNCH_COMMAND_H_
#define TILEPLAN_SERVER_LLM_ENGINE_LAUNCH_COMMAND_H_

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

namespace tileplan::llm {

struct Flags {
  void Add(absl::string_view flag) { words.emplace_back(flag); }
  void Add(absl::string_view flag, const absl::AlphaNum& value) {
    Add(flag);
    words.emplace_back(value.Piece());
  }

  std::vector<std::string> words;
};

// Stands for the address of a server's first node.
inline constexpr char kHeadNodeAddress[] = "$HEAD_NODE_ADDRESS";

// Stands for the model's name.
inline constexpr char kModelWord[] = "MODEL";

// A benchmark's command stores these in its result, where the engine would not.
inline constexpr char kDeviceTag[] = "tileplan_device";
inline constexpr char kLayoutTag[] = "tileplan_layout";
inline constexpr char kPrefixTag[] = "tileplan_prefix";
inline constexpr char kRunsFile[] = "runs.jsonl";  // The result is added to it.

struct LaunchCommand {
  std::vector<std::string> environment;  // "NAME=value", for every node.
  std::vector<Flags> nodes;              // At least the first.
  bool has_every_node = true;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_LAUNCH_COMMAND_H_
