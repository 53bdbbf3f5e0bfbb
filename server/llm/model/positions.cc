#include "server/llm/model/positions.h"

#include <algorithm>
#include <optional>
#include <string>

#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

constexpr double kMaxRopeFactor = 1 << 20;  // Far beyond any model.

void ReadScaling(const ConfigReader& rope, Positions& positions) {
  using enum Positions::Scaling;
  const std::string type =
      rope.Text(rope.FirstOf({"rope_type", "type"})).value_or("default");
  if (type == "llama3") return;
  positions.factor = rope.Number("factor", 0, kMaxRopeFactor).value_or(1);
  positions.original_count =
      rope.Positive("original_max_position_embeddings", kMaxPositions,
                    positions.original_count);
  if (type.ends_with("yarn")) {
    positions.scaling = kYarn;
  } else if (type == "longrope" || type == "su") {
    positions.scaling = kLongRope;
  } else if (positions.factor != 1) {
    positions.scaling = kStretched;
  }
}

}  // namespace

int64_t Positions::Scaled(int64_t base) const {
  return static_cast<int64_t>(
      std::clamp(Real(base) * factor, 1.0, Real(kMaxPositions)));
}

int64_t Positions::TableRows() const {
  if (scaling == Scaling::kStretched) return Scaled(count);
  if (scaling != Scaling::kYarn) return count;
  return Scaled(original_count > 0 ? original_count : count);
}

Positions ReadPositions(const ConfigReader& config, Positions usual) {
  Positions positions = usual;
  positions.count =
      config.Positive("max_position_embeddings", kMaxPositions, usual.count);
  // vLLM takes the least of these, in its model_arch_config_convertor.py.
  for (const char* key : {"max_seq_len", "max_seq_length", "seq_length",
                          "max_sequence_length", "n_positions"}) {
    positions.count = std::min(
        positions.count, config.Positive(key, kMaxPositions, kMaxPositions));
  }
  positions.original_count =
      config.Positive("original_max_position_embeddings", kMaxPositions, 0);
  constexpr char kShareKey[] = "partial_rotary_factor";
  positions.rotary_share =
      config.Number(kShareKey, 0, 1).value_or(usual.rotary_share);
  const std::optional<ConfigReader> rope =
      config.Section(config.FirstOf({"rope_scaling", "rope_parameters"}));
  if (!rope) return positions;
  positions.rotary_share =
      rope->Number(kShareKey, 0, 1).value_or(positions.rotary_share);
  // Gemma's has a section for each kind of layer.
  ReadScaling(rope->Section("full_attention").value_or(*rope), positions);
  return positions;
}

}  // namespace tileplan::llm
