#ifndef TILEPLAN_SERVER_LLM_MODEL_LEVELS_H_
#define TILEPLAN_SERVER_LLM_MODEL_LEVELS_H_

#include "absl/strings/string_view.h"
#include "server/llm/config/config_reader.h"

namespace tileplan::llm {

// A multimodal file keeps the language model in `text`. Otherwise they are one.
struct Levels {
  // For a key that may be at either level. The outer one wins.
  const ConfigReader& With(absl::string_view key) const {
    return outer.Has(key) ? outer : text;
  }

  ConfigReader outer;
  ConfigReader text;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_LEVELS_H_
