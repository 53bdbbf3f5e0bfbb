// Finds the files that describe a model. Nothing is downloaded.

#ifndef TILEPLAN_SERVER_LOCAL_MODEL_FILES_H_
#define TILEPLAN_SERVER_LOCAL_MODEL_FILES_H_

#include <string>

#include "absl/status/statusor.h"

namespace tileplan::local {

struct ModelFiles {
  std::string config_json;
  // These two are empty if there is no such file.
  std::string hf_quant_config_json;
  std::string quantize_config_json;
};

// `model` is a file, a folder, or a name in the Hugging Face cache.
absl::StatusOr<ModelFiles> ReadModelFiles(const std::string& model);

}  // namespace tileplan::local

#endif  // TILEPLAN_SERVER_LOCAL_MODEL_FILES_H_
