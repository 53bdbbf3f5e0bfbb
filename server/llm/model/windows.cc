#include "server/llm/model/windows.h"

#include <algorithm>
#include <string>
#include <vector>

namespace tileplan::llm {

int64_t ReadSpan(const ConfigReader& config, absl::string_view key,
                 int64_t fallback) {
  if (config.IsNull(key)) return 0;
  const ConfigReader trial = config.Apart();
  const int64_t tokens =
      trial.Integer(key, 1, int64_t{1} << 40).value_or(fallback);
  return trial.status().ok() ? tokens : 0;
}

Window ReadWindow(const ConfigReader& config, Window usual,
                  absl::string_view key) {
  Window window = {usual.kind, ReadSpan(config, key, usual.tokens),
                   usual.layers};
  const ConfigReader trial = config.Apart();
  const std::vector<std::string> types = trial.Texts("layer_types");
  if (trial.Has("layer_types")) window.layers.reset();
  for (size_t i = 0; i < std::min(types.size(), window.layers.size()); ++i) {
    window.layers[i] = types[i] != "full_attention";
  }
  return window.tokens > 0 && trial.status().ok() ? window : Window();
}

}  // namespace tileplan::llm
