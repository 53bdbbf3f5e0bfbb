// What a checkpoint says about how its weights are quantised.

#ifndef TILEPLAN_SERVER_LLM_QUANTIZATION_H_
#define TILEPLAN_SERVER_LLM_QUANTIZATION_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/work_budget.h"
#include "server/llm/config_reader.h"
#include "server/llm/module_list.h"
#include "server/llm/scheme.h"

namespace tileplan::llm {

// A scheme for the whole model, in place of what its files say.
enum class QuantizationOverride : uint8_t {
  kNone,
  kFp8,
  kFp8Block,
  kMxfp4,
  kInt4,
};

struct Quantization {
  struct Group {
    ModuleList targets;
    Scheme scheme;
  };

  // A weight is 16-bit if it is ignored. Otherwise it takes the first of
  // `expert_scheme`, a group that names it and `scheme` that applies.
  ModuleList ignored;
  std::optional<Scheme> expert_scheme;
  std::vector<Group> groups;
  std::optional<Scheme> scheme;
  bool fp8_cache = false;
};

// `section` is a `quantization_config`, or the `quantization` of ModelOpt's own
// file. `dtype` is the type of the model's activations.
absl::StatusOr<Quantization> ReadQuantization(const ConfigReader& section,
                                              DataType dtype,
                                              WorkBudget& budget);

Quantization MakeQuantization(QuantizationOverride choice, DataType dtype);

Scheme Mxfp4(DataType activation_type);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANTIZATION_H_
