// From a Hugging Face config.json to a Model.

#ifndef TILEPLAN_SERVER_LLM_MODEL_READ_MODEL_H_
#define TILEPLAN_SERVER_LLM_MODEL_READ_MODEL_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/work_budget.h"
#include "server/llm/model/model.h"
#include "server/llm/quant/read_quantization.h"

namespace tileplan::llm {

// Errors name these fields.
struct ModelSource {
  absl::string_view config_json;
  // These two are empty if there is no such file.
  absl::string_view hf_quant_config_json;
  absl::string_view quantize_config_json;
  absl::string_view
      description_json;  // If given, it takes the place of a family.
  std::optional<QuantizationOverride> quantization;
  bool mtp = false;
  bool fuse_shared_expert = false;
  bool language_model_only = false;
};

absl::StatusOr<Model> ReadModel(const ModelSource& source, WorkBudget& budget);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_READ_MODEL_H_
