// Which layers attend to only part of the sequence, as transformers reads a
// config.
//
// A plan takes every layer to cache the whole sequence, and says so. A key that
// cannot be read is therefore no error, and gives no window.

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

// The positive integer at `key`, or 0 if there is something else, even null.
int64_t ReadSpan(const ConfigReader& config, absl::string_view key,
                 int64_t fallback = 0);

// The layers are those that `layer_types` does not call full, or with no such
// list, those of `usual`.
Window ReadWindow(const ConfigReader& config, Window usual,
                  absl::string_view key = "sliding_window");

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_WINDOWS_H_
