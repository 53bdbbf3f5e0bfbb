// What a checkpoint says about how its weights are quantised.

#ifndef TILEPLAN_SERVER_LLM_QUANT_QUANTIZATION_H_
#define TILEPLAN_SERVER_LLM_QUANT_QUANTIZATION_H_

#include <optional>
#include <string>
#include <vector>

#include "server/base/work_budget.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/quant/checkpoint.h"
#include "server/llm/quant/format.h"
#include "server/llm/quant/module_list.h"

namespace tileplan::llm {

struct Scheme {
  bool operator==(const Scheme&) const = default;

  Format format;
  std::string flaw;  // As in Checkpoint, if some weight has this scheme.
};

struct Quantization {
  // A weight is 16-bit if it is ignored. Otherwise it takes the first of
  // `expert_format`, the scheme of its first target and `format` that applies.
  ModuleList ignored;
  std::optional<Format> expert_format;
  ModuleList targets;  // Ranked by their place in `schemes`.
  std::vector<Scheme> schemes;
  std::optional<Format> format;
  bool covers_head = false;  // Else lm_head stays in 16 bits.

  Checkpoint checkpoint;
  std::vector<std::string> assumptions;  // Made in reading it.
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_QUANTIZATION_H_
