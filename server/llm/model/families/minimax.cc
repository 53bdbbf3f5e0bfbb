// MiniMax-M2 and M3: `intermediate_size` is the width of an expert.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {

void DescribeMinimaxM2(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  if (config.Integer("shared_intermediate_size", 0, kMaxWidth).value_or(0) >
      0) {
    RefuseVariant(config, "shared_intermediate_size", "is above 0");
  }
  const Attention attention = builder.ReadAttention();
  builder.AddAttention(builder.All(), attention);
  // Its norms of q and k span all the heads.
  builder.AddParameters(builder.All(), (attention.heads + attention.kv_heads) *
                                           attention.head_size);
  builder.AddNorms(builder.All(), 2);
  builder.AddExperts(builder.All(), {.width = builder.ReadMlpWidth(),
                                     .module = "block_sparse_moe",
                                     .router_precision = Precision::kFloat32});
}

void DescribeMinimaxM3(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  if (config.Flag("attention_output_gate") == true)
    RefuseVariant(config, "attention_output_gate", "is true");
  Attention attention = builder.ReadAttention();
  attention.qk_norm = true;
  const std::optional<ConfigReader> sparse =
      config.Section("sparse_attention_config");
  const Layers indexed =
      sparse ? builder.LayersMarked(*sparse, "sparse_attention_freq")
             : Layers();
  builder.AddAttention(builder.All() & ~indexed, attention);
  if (sparse && indexed.any()) {
    if (sparse->Count("sparse_num_index_heads") != attention.kv_heads.count)
      sparse->Refuse("sparse_num_index_heads",
                     "must equal num_key_value_heads");
    attention.index_size = sparse->Count("sparse_index_dim");
    builder.AddAttention(indexed, attention);
  }
  builder.AddNorms(builder.All(), 2);
  builder.model().activation = Activation::kClampedSwiglu;

  const Layers routed = config.Has("moe_layer_freq")
                            ? builder.LayersMarked(config, "moe_layer_freq")
                            : builder.All();
  if (const Layers dense = builder.All() & ~routed; dense.any())
    builder.AddMlp(dense,
                   {.width = builder.ReadWidth("dense_intermediate_size")});
  Extent width = builder.ReadMlpWidth();
  builder.AddExperts(routed, {.width = width,
                              .module = "block_sparse_moe",
                              .router_precision = Precision::kFloat32});
  width.key_factor =
      config.Integer("n_shared_experts", 0, kMaxCount).value_or(1);
  width.count *= width.key_factor;
  if (width.count > 0)
    builder.AddSharedExpert(
        routed, {.width = width, .module = "block_sparse_moe.shared_experts"});
}

}  // namespace tileplan::llm
