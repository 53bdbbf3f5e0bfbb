// Which layers attend to only part of the sequence, as transformers reads a
// config.

#ifndef TILEPLAN_SERVER_LLM_MODEL_WINDOWS_H_
#define TILEPLAN_SERVER_LLM_MODEL_WINDOWS_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/model/mixer.h"

namespace tileplan::llm {

struct Window {
  Mixer::Kind kind = Mixer::Kind::kWindowed;
  int64_t tokens = 0;
  Layers layers;
};

// The layers are those that `layer_types` does not call full, or with no such
// list, those of `usual`. A null or 0 at `key` means that there is no window.
Window ReadWindow(const ConfigReader& config, Window usual,
                  absl::string_view key = "sliding_window");

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_WINDOWS_H_
