// MiMo-V2: values are narrower than keys, and layers with a window have heads
// of their own.

#include <cstdint>

#include "server/llm/model/families/families.h"

namespace tileplan::llm {

void DescribeMimoV2(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  if (config.Text("attention_projection_layout") == "fused_qkv")
    RefuseVariant(config, "attention_projection_layout", "is fused_qkv");
  const Layers windowed = builder.LayersMarked(config, "hybrid_layer_pattern");
  Attention attention = builder.ReadAttention();
  attention.output_bias = false;
  attention.value_size = config.Count("v_head_dim", attention.head_size);
  builder.AddAttention(builder.All() & ~windowed, attention);
  if (windowed.any()) {
    attention.heads =
        builder.ReadExtent(Extent::Kind::kHeads, "swa_num_attention_heads");
    attention.kv_heads =
        builder.ReadExtent(Extent::Kind::kKvHeads, "swa_num_key_value_heads");
    attention.head_size = config.Count("swa_head_dim");
    attention.value_size = config.Count("swa_v_head_dim", attention.head_size);
    attention.window = {.tokens = config.Width("sliding_window_size"),
                        .layers = windowed};
    builder.AddAttention(windowed, attention);
    // Its positions have another base, and so another table.
    builder.model().rotary_tables.push_back(
        {builder.model().positions.TableRows(), attention.rotary_size});
  }
  builder.AddNorms(builder.All(), 2);
  const Layers routed = builder.LayersMarked(config, "moe_layer_freq");
  builder.AddMlp(builder.All() & ~routed);
  if (routed.none()) return;
  builder.AddExperts(routed,
                     {.width = builder.ReadWidth("moe_intermediate_size"),
                      .router_precision = Precision::kFloat32});
}

}  // namespace tileplan::llm
