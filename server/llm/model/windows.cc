#include "server/llm/model/windows.h"

#include <algorithm>
#include <string>
#include <vector>

#include "server/llm/model/positions.h"

namespace tileplan::llm {

Window ReadWindow(const ConfigReader& config, Window usual,
                  absl::string_view key) {
  Window window = usual;
  window.tokens = config.Integer(key, 0, kMaxPositions).value_or(usual.tokens);
  if (window.tokens == 0 || config.IsNull(key)) return {};
  const std::vector<std::string> types = config.Texts("layer_types");
  if (config.Has("layer_types")) window.layers.reset();
  for (size_t i = 0; i < std::min(types.size(), window.layers.size()); ++i) {
    window.layers[i] = types[i] != "full_attention";
  }
  return window;
}

}  // namespace tileplan::llm
