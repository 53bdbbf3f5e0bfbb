#include "server/llm/model/model.h"

#include <algorithm>

namespace tileplan::llm {

Model WithWidth(Model model, const std::string& key, int64_t value) {
  for (Matrix& matrix : model.matrices) {
    for (Size* side : {&matrix.n, &matrix.k}) {
      for (auto& [extent, each] : side->parts) {
        if (extent.key == key) extent.count = value * extent.key_factor;
      }
    }
  }
  return model;
}

Model WithoutTower(Model model) {
  model.leaves_tower_out = model.tower.has_value();
  model.tower.reset();
  return model;
}

int64_t CountParameters(const Model& model) {
  const Layers own = LayerRange(0, model.layer_count);
  int64_t total = 0;
  for (const Matrix& matrix : model.matrices) {
    if (matrix.role == Role::kHead && model.tied) continue;
    total += matrix.n.On(1) * (matrix.k.On(1) + (matrix.bias ? 1 : 0)) *
             (IsRouted(matrix.role) ? model.routing.expert_count : 1) *
             CountOf(matrix.layers & own);
  }
  for (const auto& [size, layers] : model.parameters) {
    total += size.On(1) * CountOf(layers & own);
  }
  return total;
}

bool HasMixer(const Model& model, Mixer::Kind kind) {
  return std::ranges::count(model.mixers, kind, &Mixer::kind) > 0;
}

bool HasState(const Model& model) {
  return std::ranges::any_of(
      model.mixers, [](const Mixer& mixer) { return mixer.state.has_value(); });
}

bool HasLatents(const Model& model) {
  return HasMixer(model, Mixer::Kind::kLatent) ||
         HasMixer(model, Mixer::Kind::kSparse);
}

bool HasIndexer(const Model& model) {
  return std::ranges::any_of(model.mixers, [](const Mixer& mixer) {
    return mixer.indexer.has_value();
  });
}

bool Stores(const Model& model, StoredType type) {
  return std::ranges::any_of(model.matrices, [&](const Matrix& matrix) {
    return matrix.format.weight == type;
  });
}

}  // namespace tileplan::llm
