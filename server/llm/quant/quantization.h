// What a checkpoint says about how its weights are quantised.

#ifndef TILEPLAN_SERVER_LLM_QUANT_QUANTIZATION_H_
#define TILEPLAN_SERVER_LLM_QUANT_QUANTIZATION_H_

#include <optional>
#include <vector>

#include "server/base/work_budget.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/quant/checkpoint.h"
#include "server/llm/quant/format.h"
#include "server/llm/quant/module_list.h"

namespace tileplan::llm {

struct Quantization {
  struct Group {
    ModuleList targets;
    Format format;
  };

  // A weight is 16-bit if it is ignored. Otherwise it takes the first of
  // `expert_format`, a group that names it and `format` that applies.
  ModuleList ignored;
  std::optional<Format> expert_format;
  std::vector<Group> groups;
  std::optional<Format> format;
  Checkpoint checkpoint;
  bool passes_over_files = false;  // That lie beside the config.
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_QUANTIZATION_H_
