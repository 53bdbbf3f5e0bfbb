// Finds the files that describe a model.

#ifndef TILEPLAN_SERVER_LOCAL_MODEL_FILES_H_
#define TILEPLAN_SERVER_LOCAL_MODEL_FILES_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan::local {

struct ModelFiles {
  std::string config_json;
  // These two are empty if there is no such file.
  std::string hf_quant_config_json;
  std::string quantize_config_json;
};

// `model` is a file, a folder, or a name on the Hugging Face Hub, whose
// `revision` may be empty. `tell` hears of any download before it starts.
absl::StatusOr<ModelFiles> ReadModelFiles(
    const std::string& model, const std::string& revision,
    const std::function<void(absl::string_view)>& tell);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_MODEL_FILES_H_
