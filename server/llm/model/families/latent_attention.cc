// Latent attention, which caches one vector for all the heads, and the indexers
// that make it sparse.

#include <cstdint>
#include <utility>

#include "server/llm/model/families/families.h"

namespace tileplan::llm {

void AddLatentAttention(ModelBuilder& builder, const Layers& layers,
                        bool has_gate) {
  const ConfigReader& config = builder.config();
  const int64_t hidden = builder.hidden_size();
  const Extent heads = builder.ReadHeads();
  const int64_t q_rank = config.Width("q_lora_rank", 0);
  const int64_t kv_rank = config.Width("kv_lora_rank");
  const int64_t plain = config.Count("qk_nope_head_dim");
  const int64_t rotary = config.Integer("qk_rope_head_dim", 0, kMaxCount) == 0
                             ? 0
                             : config.Count("qk_rope_head_dim");
  const int64_t value = config.Count("v_head_dim");
  const auto add = [&](Matrix matrix) {
    matrix.modules.push_back("self_attn." + matrix.name);
    builder.Add(layers, std::move(matrix));
  };
  if (q_rank > 0) {
    add({.name = "fused_qkv_a_proj",
         .n = (has_gate ? heads * value : 0) + (q_rank + kv_rank + rotary),
         .k = hidden,
         .pieces = {"self_attn.q_a_proj", "self_attn.kv_a_proj_with_mqa"},
         .fused = true});
    add({.name = "q_b_proj", .n = heads * (plain + rotary), .k = q_rank});
  } else {
    add({.name = "kv_a_proj_with_mqa", .n = kv_rank + rotary, .k = hidden});
    add({.name = "q_proj", .n = heads * (plain + rotary), .k = hidden});
  }
  add({.name = "kv_b_proj",
       .n = heads * (plain + value),
       .k = kv_rank,
       .groups = heads,
       .absorbed_key_rows = plain});
  add({.name = "o_proj", .n = hidden, .k = heads * value});
  builder.AddParameters(layers, q_rank + kv_rank);  // Two norms.
  builder.AddMixer(layers, {.kind = Mixer::Kind::kLatent,
                            .heads = heads,
                            .key_size = plain + rotary,
                            .value_size = value,
                            .latent_size = kv_rank + rotary,
                            .rotary_size = rotary});
  builder.AddRotaryTable(rotary);
}

void AddIndexers(ModelBuilder& builder, const Layers& indexed,
                 int64_t tokens_per_key) {
  const ConfigReader& config = builder.config();
  const int64_t heads = config.Count("index_n_heads");
  const int64_t head_size = config.Count("index_head_dim");
  builder.Add(indexed, {.name = "indexer.wq_b",
                        .n = heads * head_size,
                        .k = config.Width("q_lora_rank"),
                        .modules = {"self_attn.indexer.wq_b"}});
  builder.Add(indexed, {.name = "indexer.wk_weights_proj",
                        .n = head_size + heads,
                        .k = builder.hidden_size(),
                        .precision = Precision::k16Bit,
                        .fused = true});
  builder.AddParameters(indexed, 2 * head_size);  // A LayerNorm.
  for (Mixer mixer : std::exchange(builder.model().mixers, {})) {
    mixer.kind = Mixer::Kind::kSparse;
    mixer.span_tokens = config.Width("index_topk", 2048);
    builder.AddMixer(mixer.layers & ~indexed, mixer);
    mixer.indexer = {heads, head_size, mixer.span_tokens, tokens_per_key};
    builder.AddMixer(mixer.layers & indexed, mixer);
  }
}

}  // namespace tileplan::llm
