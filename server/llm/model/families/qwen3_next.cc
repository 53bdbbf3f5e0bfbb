// Qwen3-Next and Qwen3.5: linear attention in most layers, and gated attention
// in the rest.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

void AddLinearAttention(ModelBuilder& builder, const Layers& layers) {
  if (layers.none()) return;
  const ConfigReader& config = builder.config();
  const Extent key_heads =
      builder.ReadExtent(Extent::Kind::kHeads, "linear_num_key_heads");
  const Extent value_heads =
      builder.ReadExtent(Extent::Kind::kHeads, "linear_num_value_heads");
  const int64_t key_size = config.Count("linear_key_head_dim");
  const int64_t value_size = config.Count("linear_value_head_dim");
  const Size values = value_heads * value_size;
  const Size convolved = key_heads * (2 * key_size) + values;
  builder.Add(layers, {.name = "linear_attn.in_proj_qkvz",
                       .n = convolved + values,
                       .k = builder.hidden_size(),
                       .modules = {"linear_attn.in_proj_qkvz",
                                   "linear_attn.in_proj_qkv"},
                       .fused = true});
  builder.Add(layers,
              {.name = "linear_attn.in_proj_ba",
               .n = value_heads * 2,
               .k = builder.hidden_size(),
               .modules = {"linear_attn.in_proj_ba", "linear_attn.in_proj_b",
                           "linear_attn.in_proj_a"},
               .fused = true});
  builder.Add(layers, {.name = "linear_attn.out_proj",
                       .n = builder.hidden_size(),
                       .k = values,
                       .modules = {"linear_attn.out_proj"}});

  const int64_t taps = config.Count("linear_conv_kernel_dim");
  // The convolution, each head's decay and time step, and the output's norm.
  builder.AddParameters(layers,
                        convolved * taps + value_heads * 2 + value_size);
  const int64_t state_bytes =
      config.Text("mamba_ssm_dtype") == "float32" ? 4 : 2;
  builder.AddMixer(layers,
                   {.kind = Mixer::Kind::kLinear,
                    .heads = value_heads,
                    .key_size = key_size,
                    .value_size = value_size,
                    .state = Mixer::State{state_bytes, convolved, taps}});
}

void AddMixers(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  // 4 is the default of transformers' Qwen3NextConfig.
  const int64_t interval = config.Count("full_attention_interval", 4);
  const Layers full =
      config.Has("layer_types")
          ? builder.LayersByWord("layer_types",
                                 {"full_attention", "linear_attention"})[0]
          : builder.Where([&](int64_t i) { return (i + 1) % interval == 0; });
  Attention attention = builder.ReadAttention();
  attention.qk_norm = true;
  attention.output_gate = config.Flag("attn_output_gate").value_or(true);
  builder.AddAttention(full, attention);
  AddLinearAttention(builder, builder.All() & ~full);
  builder.AddNorms(builder.All(), 2);
}

}  // namespace

void DescribeQwen3Next(ModelBuilder& builder) {
  AddMixers(builder);
  AddQwenMlps(builder, Precision::k16Bit);
}

void DescribeQwen35(ModelBuilder& builder) {
  AddMixers(builder);
  builder.AddMlp(builder.All());
}

}  // namespace tileplan::llm
