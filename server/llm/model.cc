#include "server/llm/model.h"

#include <utility>

#include "server/base/arithmetic.h"

namespace tileplan::llm {

Layers LayerRange(int64_t first, int64_t end) {
  const Layers all = ~Layers();
  return (all << first) & ~(all << end);
}

int64_t Size::On(int64_t ways) const {
  int64_t size = fixed;
  for (const Part& part : parts) {
    size += CeilDiv(part.extent.count, ways) * part.each;
  }
  return size;
}

Size operator+(Size a, const Size& b) {
  a.fixed += b.fixed;
  a.parts.insert(a.parts.end(), b.parts.begin(), b.parts.end());
  return a;
}

Size operator*(Size size, int64_t factor) {
  size.fixed *= factor;
  for (Size::Part& part : size.parts) part.each *= factor;
  return size;
}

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

int64_t CountParameters(const Model& model) {
  const Layers own = LayerRange(0, model.layer_count);
  const auto count_of = [&](const Layers& layers) {
    return static_cast<int64_t>((layers & own).count());
  };
  int64_t total = 0;
  for (const Matrix& matrix : model.matrices) {
    if (matrix.role == Role::kHead && model.tied) continue;
    total += matrix.n.On(1) * (matrix.k.On(1) + (matrix.bias ? 1 : 0)) *
             (IsRouted(matrix.role) ? model.routing.expert_count : 1) *
             count_of(matrix.layers);
  }
  for (const Buffer& buffer : model.buffers) {
    if (buffer.kind != Buffer::Kind::kParameters) continue;
    total += buffer.size.On(1) * count_of(buffer.layers);
  }
  return total;
}

}  // namespace tileplan::llm
