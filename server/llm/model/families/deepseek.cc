// DeepSeek-V2 and V3 and Kimi-K2, which have latent attention; and
// DeepSeek-V3.2 and GLM-5, which add an indexer to it.

#include <algorithm>
#include <utility>

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

void AddLatentAttention(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const Layers all = builder.All();
  const int64_t hidden = builder.hidden_size();
  const Extent heads = builder.ReadHeads();
  const int64_t q_rank = config.Width("q_lora_rank", 0);
  const int64_t kv_rank = config.Width("kv_lora_rank");
  const int64_t plain = config.Count("qk_nope_head_dim");
  const int64_t rotary = config.Count("qk_rope_head_dim");
  const int64_t value = config.Count("v_head_dim");
  const auto add = [&](Matrix matrix) {
    matrix.modules.push_back("self_attn." + matrix.name);
    builder.Add(all, std::move(matrix));
  };
  if (q_rank > 0) {
    add({.name = "fused_qkv_a_proj",
         .n = q_rank + kv_rank + rotary,
         .k = hidden,
         .modules = {"self_attn.q_a_proj", "self_attn.kv_a_proj_with_mqa"},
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
  builder.AddParameters(all, q_rank + kv_rank);  // Two norms.
  builder.AddMixer(all, {.kind = Mixer::Kind::kLatent,
                         .heads = heads,
                         .key_size = plain + rotary,
                         .value_size = value,
                         .latent_size = kv_rank + rotary,
                         .rotary_size = rotary});
  builder.AddRotaryTable(rotary);
}

Layers IndexedLayers(const ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  if (config.Has("index_topk_pattern")) {
    config.Refuse("index_topk_pattern",
                  "is set, and tileplan has no rule for it; give the layers "
                  "as indexer_types");
  }
  if (config.Has("indexer_types")) {
    return builder.All() &
           ~builder.LayersByWord("indexer_types", {"full", "shared"})[1];
  }
  const int64_t period = config.Count("index_topk_freq", 1);
  const int64_t offset =
      config.Integer("index_skip_topk_offset", 0, kMaxLayers).value_or(2);
  return builder.Where([&](int64_t i) {
    return std::max<int64_t>(i - offset + 1, 0) % period == 0;
  });
}

Layers SparseLayers(const ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  if (!builder.HasExperts()) return {};
  const std::optional<int64_t> first =
      config.Integer("first_k_dense_replace", 0, kMaxLayers);
  if (!first && config.Has("mlp_layer_types")) {
    return builder.All() &
           ~builder.LayersByWord("mlp_layer_types", {"dense", "sparse"})[0];
  }
  const Layers late = builder.All() & ~LayerRange(0, first.value_or(0));
  if (!config.IsList("moe_layer_freq")) {
    const int64_t period = config.Count("moe_layer_freq", 1);
    return late & builder.Where([&](int64_t i) { return i % period == 0; });
  }
  const std::vector<int64_t> marks = config.Integers("moe_layer_freq", 0, 1);
  if (!builder.CoversLayers("moe_layer_freq", marks.size())) return {};
  return late & builder.Where([&](int64_t i) {
    return i >= std::ssize(marks) || marks[i] == 1;
  });
}

}  // namespace

void AddDeepseekExperts(ModelBuilder& builder, const Layers& layers,
                        const std::string& module, Precision router_precision) {
  Extent width = builder.ReadWidth("moe_intermediate_size");
  builder.AddExperts(
      layers,
      {.width = width, .module = module, .router_precision = router_precision});
  const int64_t shared_count =
      builder.config().Integer("n_shared_experts", 0, kMaxCount).value_or(0);
  if (shared_count == 0) return;
  width.count *= shared_count;
  width.key_factor = shared_count;
  builder.AddSharedExpert(
      layers, {.width = width, .module = module + ".shared_experts"});
  builder.model().routing.fusable_count = shared_count;
}

void AddDeepseekMlps(ModelBuilder& builder, Precision router_precision) {
  const Layers sparse = SparseLayers(builder);
  builder.AddMlp(builder.All() & ~sparse);
  if (sparse.any())
    AddDeepseekExperts(builder, sparse, "mlp", router_precision);
}

void DescribeDeepseek(ModelBuilder& builder) {
  builder.AddMtpLayers();
  const ConfigReader& config = builder.config();
  if (config.Has("kv_lora_rank") || config.Has("q_lora_rank")) {
    AddLatentAttention(builder);
  } else {
    builder.AddAttention(builder.All(), builder.ReadAttention());
  }
  builder.AddNorms(builder.All(), 2);
  AddDeepseekMlps(builder, Precision::k16Bit);
}

void DescribeDeepseekSparse(ModelBuilder& builder) {
  DescribeDeepseek(builder);
  const ConfigReader& config = builder.config();
  const Layers layers = IndexedLayers(builder);
  const int64_t heads = config.Count("index_n_heads");
  const int64_t head_size = config.Count("index_head_dim");
  builder.Add(layers, {.name = "indexer.wq_b",
                       .n = heads * head_size,
                       .k = config.Width("q_lora_rank"),
                       .modules = {"self_attn.indexer.wq_b"}});
  builder.Add(layers, {.name = "indexer.wk_weights_proj",
                       .n = head_size + heads,
                       .k = builder.hidden_size(),
                       .precision = Precision::k16Bit,
                       .fused = true});
  builder.AddParameters(layers, 2 * head_size);  // A LayerNorm.
  for (Mixer mixer : std::exchange(builder.model().mixers, {})) {
    mixer.kind = Mixer::Kind::kSparse;
    mixer.span_tokens = config.Width("index_topk", 2048);
    builder.AddMixer(mixer.layers & ~layers, mixer);
    mixer.indexer = {heads, head_size, mixer.span_tokens};
    builder.AddMixer(mixer.layers & layers, mixer);
  }
}

}  // namespace tileplan::llm
