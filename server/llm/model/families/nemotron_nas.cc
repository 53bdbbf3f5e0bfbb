// Nemotron-NAS: Llama's layers, each with sizes of its own, and some with no
// attention or no MLP.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/base/arithmetic.h"
#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

constexpr double kMaxWidthFactor = 1024;  // Far beyond any model.
// Each size is a weight to plan, and published models have about ten.
constexpr size_t kMaxSizes = 128;

// The layers of one size, and the key that first gave it.
struct Alike {
  std::string key;
  Layers layers;
};

// Nothing if the layer leaves that block out.
std::optional<ConfigReader> BlockOf(const ConfigReader& layer,
                                    absl::string_view key) {
  std::optional<ConfigReader> block = layer.Section(key);
  if (!block) layer.Refuse(key, "is missing, and this type of model needs it");
  if (!block || block->Flag("no_op") == true) return std::nullopt;
  if (block->Flag("replace_with_linear") == true)
    RefuseVariant(*block, "replace_with_linear", "is true");
  return block;
}

// As in vLLM's nemotron_nas.py.
int64_t NasWidth(const ConfigReader& ffn, int64_t hidden_size) {
  const std::optional<double> factor =
      ffn.Number("ffn_mult", 0, kMaxWidthFactor);
  if (!factor) return ffn.Width("intermediate_size");
  const int64_t width =
      RoundUp(static_cast<int64_t>(2 * *factor * Real(hidden_size) / 3), 256);
  if (width >= 1 && width <= kMaxWidth) return width;
  ffn.Refuse("ffn_mult", absl::StrCat("gives a width of ", width,
                                      "; it must be from 1 to ", kMaxWidth));
  return 1;
}

}  // namespace

void DescribeNemotronNas(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const std::vector<ConfigReader> blocks = config.Sections("block_configs");
  if (!builder.CoversLayers("block_configs", blocks.size())) return;
  Attention attention = builder.ReadAttention();
  std::map<int64_t, Alike> by_kv_heads;
  std::map<int64_t, Alike> by_width;
  for (int64_t i = 0; i < builder.model().layer_count; ++i) {
    if (const auto block = BlockOf(blocks[i], "attention")) {
      const int64_t group = block->Count("n_heads_in_group");
      if (!Divides(group, attention.heads.count))
        block->Refuse("n_heads_in_group", "must divide num_attention_heads");
      const Alike first = {absl::StrCat("num_attention_heads / ",
                                        block->Path("n_heads_in_group"))};
      by_kv_heads.try_emplace(CeilDiv(attention.heads.count, group), first)
          .first->second.layers.set(i);
    }
    if (const auto block = BlockOf(blocks[i], "ffn")) {
      const Alike first = {
          absl::StrCat("the width of ", blocks[i].Path("ffn"))};
      by_width.try_emplace(NasWidth(*block, builder.hidden_size()), first)
          .first->second.layers.set(i);
    }
  }
  if (by_kv_heads.size() + by_width.size() > kMaxSizes) {
    config.Refuse("block_configs", absl::StrCat("has more than ", kMaxSizes,
                                                " different sizes"));
    return;
  }
  for (const auto& [count, alike] : by_kv_heads) {
    attention.kv_heads.key = alike.key;
    attention.kv_heads.count = count;
    builder.AddAttention(alike.layers, attention);
    builder.AddNorms(alike.layers, 1);
  }
  for (const auto& [width, alike] : by_width) {
    const Extent extent = {.key = alike.key, .count = width};
    builder.AddMlp(
        alike.layers,
        {.width = extent, .bias = config.Flag("mlp_bias").value_or(false)});
    builder.AddNorms(alike.layers, 1);
  }
}

}  // namespace tileplan::llm
