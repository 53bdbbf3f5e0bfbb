// DeepSeek-V4.1: a few layers summarise the sequence for those after them, and
// some look n-grams up in huge tables.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kMaxTableRows = int64_t{1} << 32;  // Far beyond any model.
constexpr int64_t kMaxNgrams = 64;

void AddSources(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const std::vector<int64_t> ratios = config.Integers("compress_ratios", 0, 2);
  if (!builder.CoversLayers("compress_ratios", ratios.size())) return;
  const auto with_ratio = [&](int64_t ratio) {
    return builder.Where([&](int64_t i) { return ratios[i] == ratio; });
  };
  const Layers sources =
      builder.LayersListed(config, "kv_source_layer_ids") & ~with_ratio(0);
  const Layers indexed = builder.LayersListed(config, "index_source_layer_ids");
  Model& model = builder.model();
  model.dependent_layers = builder.All() & ~with_ratio(0) & ~sources;

  Mixer mixer = ReadCompressedMixer(builder);
  model.rotary_tables.assign(2,
                             {model.positions.TableRows(), mixer.rotary_size});
  builder.AddMixer(builder.All() & ~sources, mixer);
  const int64_t heads = config.Count("index_n_heads");
  const int64_t index_size = config.Count("index_head_dim");
  mixer.indexer = {heads, index_size, config.Width("index_topk", 512)};
  const auto add_16_bit = [&](const Layers& layers, const char* name, int64_t n,
                              int64_t k) {
    builder.Add(layers,
                {.name = name, .n = n, .k = k, .precision = Precision::k16Bit});
  };
  for (const int64_t ratio : {2, 1}) {
    mixer.tokens_per_summary = ratio;
    builder.AddMixer(sources & with_ratio(ratio), mixer);
    add_16_bit(sources & with_ratio(ratio), "compressor.fused_wkv_wgate",
               ratio * mixer.latent_size, builder.hidden_size());
  }
  builder.Add(indexed, {.name = "indexer.wq_b",
                        .n = heads * index_size,
                        .k = config.Width("q_lora_rank"),
                        .modules = {"attn.indexer.wq_b"}});
  add_16_bit(indexed, "indexer.weights_proj", heads, builder.hidden_size());
  add_16_bit(indexed & sources, "indexer.wk", index_size, mixer.latent_size);
}

void AddEngrams(ModelBuilder& builder, int64_t stream_count) {
  const ConfigReader& config = builder.config();
  const Layers layers = builder.LayersListed(config, "engram_layer_ids");
  if (layers.none()) return;
  const int64_t head_size = config.Count("engram_head_dim");
  const int64_t longest =
      config.Integer("engram_max_ngram_size", 2, kMaxNgrams).value_or(4);
  const Extent outputs = {Extent::Kind::kGroups, config.Path("hidden_size"),
                          builder.hidden_size()};
  builder.Add(layers,
              {.name = "engram.wkv",
               .n = outputs * (stream_count + 1),
               .k = (longest - 1) * config.Count("engram_n_heads") * head_size,
               .modules = {"engram.wkv"}});
  // The tables differ by a few rows.
  const std::vector<int64_t> row_counts =
      config.Integers("engram_num_embeddings", 1, kMaxTableRows);
  if (row_counts.empty()) return;
  builder.model().table_layers = layers;
  builder.model().table_bytes =
      StoredBytes(Microscaled(StoredType::kMxfp8, StoredType::kMxfp8),
                  std::ranges::max(row_counts), head_size);
}

}  // namespace

void DescribeDeepseekV41(ModelBuilder& builder) {
  AddGroupedProjections(builder);
  AddSources(builder);
  builder.AddNorms(builder.All(), 2);
  AddDeepseekExperts(builder, builder.All(), "ffn", Precision::k16Bit);
  AddEngrams(builder, AddStreamMixing(builder));
}

}  // namespace tileplan::llm
