// The towers of a model that takes images or sound: each is a small transformer
// and a projector, in 16 bits. Norms and biases are left out.

#ifndef TILEPLAN_SERVER_LLM_MODEL_TOWER_H_
#define TILEPLAN_SERVER_LLM_MODEL_TOWER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/llm/config/config_reader.h"

namespace tileplan::llm {

struct Tower {
  int64_t ParameterCount() const { return cut_count + whole_count; }

  int64_t cut_count = 0;    // Parameters that tensor parallelism shares out.
  int64_t whole_count = 0;  // Those that every rank holds.
  std::optional<int64_t> head_count;
  int64_t cut_width = 0;  // Of its MLP, if ranks share that out.
  int64_t layer_count = 0;
  int64_t hidden_size = 0;
  // Layers whose output goes to the language model's first layers too.
  int64_t tapped_layer_count = 0;
  bool resists = false;  // An engine has said that it cannot cut it.
};

// `outer` is the whole config, and `text_size` the language model's hidden
// size. Nothing if there is no tower.
std::optional<Tower> ReadTower(const ConfigReader& outer, int64_t text_size,
                               std::vector<std::string>& assumptions);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_TOWER_H_
