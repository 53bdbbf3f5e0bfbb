// Where vLLM and SGLang look for a GEMM's configs.

#ifndef TILEPLAN_SERVER_EXPORT_FILE_NAMES_H_
#define TILEPLAN_SERVER_EXPORT_FILE_NAMES_H_

#include <string>

#include "absl/strings/string_view.h"
#include "server/gemm/kernel.h"
#include "server/llm/timing/gemms.h"

namespace tileplan::exports {

// No variable leads an engine to these, so they wait apart to be copied.
inline constexpr char kDenseFolder[] = "dense";

struct NamingTarget {
  llm::Engine engine = llm::Engine::kVllm;
  std::string triton_folder;
};

// "triton_3_9_0". `text` is what `version` was parsed from.
std::string TritonFolder(const TritonVersion& version, absl::string_view text);

// A shell command that prints where an installed engine keeps its dense files.
std::string DenseFolderCommand(absl::string_view package);

// The second GEMM of experts may have a file of its own, beside the first's.
std::string DownPath(absl::string_view path);

// For a GEMM that takes a config.
std::string ConfigFilePath(const NamingTarget& target, const llm::Gemm& gemm,
                           absl::string_view device_name);

}  // namespace tileplan::exports

#endif  // TILEPLAN_SERVER_EXPORT_FILE_NAMES_H_
