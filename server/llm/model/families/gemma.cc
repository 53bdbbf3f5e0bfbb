// Gemma 3, and Gemma 4, which has two head shapes and experts beside its MLP.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

// Adds all but the attention, which it returns.
Attention AddGemmaLayers(ModelBuilder& builder) {
  builder.AddMlp(builder.All());
  builder.AddNorms(builder.All(), 4);
  builder.model().activation = Activation::kGelu;
  Attention attention = builder.ReadAttention();
  attention.qk_norm = true;
  return attention;
}

}  // namespace

void DescribeGemma3(ModelBuilder& builder) {
  Attention attention = AddGemmaLayers(builder);
  // The fallbacks are those of transformers' Gemma3TextConfig.
  const int64_t period = builder.config().Count("sliding_window_pattern", 6);
  const Layers local =
      builder.Where([&](int64_t i) { return (i + 1) % period != 0; });
  attention.window =
      ReadWindow(builder.config(), {.tokens = 4096, .layers = local});
  builder.AddAttention(builder.All(), attention);
  // Only the full layers' table is scaled, and the length allows for that.
  Model& model = builder.model();
  model.positions = {.count = model.positions.count};
  model.rotary_tables.push_back({model.positions.count, attention.rotary_size});
}

void DescribeGemma4(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  for (const char* key :
       {"hidden_size_per_layer_input", "num_kv_shared_layers"}) {
    if (config.Integer(key, 0, kMaxWidth).value_or(0) > 0) {
      RefuseVariant(config, key, "is above 0");
    }
  }
  const std::vector<Layers> kinds = builder.LayersByWord(
      "layer_types", {"sliding_attention", "full_attention"});
  Attention attention = AddGemmaLayers(builder);
  attention.window =
      ReadWindow(config, {.tokens = 512});  // Gemma4TextConfig's.
  builder.AddAttention(kinds[0], attention);
  if (config.Has("num_global_key_value_heads")) {
    attention.kv_heads = builder.ReadExtent(Extent::Kind::kKvHeads,
                                            "num_global_key_value_heads");
  }
  attention.rotary_size = attention.head_size = config.Count("global_head_dim");
  builder.AddAttention(kinds[1], attention);

  if (!config.Flag("enable_moe_block").value_or(false)) return;
  builder.AddExperts(builder.All(),
                     {.width = builder.ReadWidth("moe_intermediate_size"),
                      .module = "",
                      .router = "router.proj"});
  builder.AddNorms(builder.All(), 4);  // Three, and the router's own scale.
}

}  // namespace tileplan::llm
