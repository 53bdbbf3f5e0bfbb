// What an export is made of.

#ifndef TILEPLAN_SERVER_EXPORT_FILES_H_
#define TILEPLAN_SERVER_EXPORT_FILES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/gemm/gain.h"
#include "server/gemm/selector.h"
#include "server/llm/engine/launch_command.h"

namespace tileplan::exports {

enum class FileKind : uint8_t {
  kExperts,
  kDense,
  kAiterList,
  kAiterTable,
  kRecord
};

struct File {
  std::string path;  // Relative to the folder that the engine is pointed at.
  std::string content;
  FileKind kind = FileKind::kExperts;
  // For the record, in a file of configs.
  Basis basis;
  double predicted_loss = 0;
  Problem problem;  // Its M means nothing.
  std::vector<Gain> gains;
  int64_t predicted_row_count = 0;  // In one of aiter's tables.
};

// A GEMM that no file reaches.
struct Omission {
  std::string gemm;
  std::string reason;

  bool operator==(const Omission&) const = default;
};

// One of aiter's scripts, which times kernels on a GPU for a list of shapes.
struct AiterTuner {
  std::string script;  // In aiter's source tree.
  std::string list_path;
  std::string result_path;
  std::string variable;  // Tells aiter where the result is.
  std::vector<std::string> flags;
  // Prints the path of what the result must start as. Empty if it is exported.
  std::string installed_table_command;
};

struct Export {
  std::vector<File> files;
  std::string folder_variable;  // Empty unless there are files for experts.
  std::string dense_folder_command;  // Likewise, for dense ones.
  std::vector<AiterTuner> aiter_tuners;
  std::vector<Omission> omissions;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  llm::LaunchCommand launch;
  // Where a file hides one that the engine's release ships.
  std::vector<std::string> shipped_paths;
  // Of files that would hold only the default.
  std::vector<std::string> default_paths;
  std::optional<bool> weights_fit;  // Unset if the GPU's memory is unknown.
};

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_FILES_H_
