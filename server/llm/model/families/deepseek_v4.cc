// DeepSeek-V4: grouped output projections, and compressors that vary by layer.

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kMaxStreams = 64;  // Far beyond any model.

void AddWeight(ModelBuilder& builder, const Layers& layers, Matrix matrix) {
  matrix.modules.push_back("attn." + matrix.name);
  matrix.modules.push_back("self_attn." + matrix.name);
  builder.Add(layers, std::move(matrix));
}

void AddCompressors(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const std::vector<int64_t> ratios =
      config.Integers("compress_ratios", 0, kMaxCount);
  if (!builder.CoversLayers("compress_ratios", ratios.size())) return;
  const auto with_ratio = [&](int64_t ratio) {
    return builder.Where([&](int64_t i) { return ratios[i] == ratio; });
  };
  const Layers fine = with_ratio(4);
  const Layers coarse = with_ratio(128);
  if ((with_ratio(0) | fine | coarse) != builder.All()) {
    config.Refuse("compress_ratios", "must hold only 0, 4 and 128");
  }
  const auto add_16_bit = [&](const Layers& layers, const char* name,
                              int64_t n) {
    builder.Add(layers, {.name = name,
                         .n = n,
                         .k = builder.hidden_size(),
                         .precision = Precision::k16Bit});
  };
  const int64_t head_size = config.Count("head_dim");
  add_16_bit(coarse, "compressor.fused_wkv_wgate", 2 * head_size);
  add_16_bit(fine, "compressor.fused_wkv_wgate", 4 * head_size);
  Mixer mixer = ReadCompressedMixer(builder);
  // Summaries have positions of their own.
  builder.model().rotary_tables.assign(
      2, {builder.model().positions.TableRows(), mixer.rotary_size});
  builder.AddMixer(with_ratio(0), mixer);
  mixer.tokens_per_summary = 128;
  builder.AddMixer(coarse, mixer);
  if (fine.none()) return;
  const int64_t index_heads = config.Count("index_n_heads");
  const int64_t index_size = config.Count("index_head_dim");
  mixer.tokens_per_summary = 4;
  mixer.indexer = {index_heads, index_size, config.Width("index_topk", 512)};
  builder.AddMixer(fine, mixer);
  AddWeight(builder, fine,
            {.name = "indexer.wq_b",
             .n = index_heads * index_size,
             .k = config.Width("q_lora_rank")});
  add_16_bit(fine, "indexer.weights_proj", index_heads);
  add_16_bit(fine, "indexer.compressor.fused_wkv_wgate", 4 * index_size);
}

}  // namespace

void AddGroupedProjections(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const Layers all = builder.All();
  const Extent heads = builder.ReadHeads();
  const Extent groups = builder.ReadExtent(Extent::Kind::kGroups, "o_groups");
  if (!Divides(groups.count, heads.count)) {
    config.Refuse("o_groups", "must divide num_attention_heads");
  }
  const int64_t head_size = config.Count("head_dim");
  const int64_t q_rank = config.Width("q_lora_rank");
  const Size outputs = groups * config.Width("o_lora_rank");
  AddWeight(builder, all,
            {.name = "fused_wqa_wkv",
             .n = q_rank + head_size,
             .k = builder.hidden_size(),
             .modules = {"attn.wq_a", "attn.wkv"},
             .fused = true});
  AddWeight(builder, all,
            {.name = "wq_b", .n = heads * head_size, .k = q_rank});
  AddWeight(builder, all,
            {.name = "wo_a",
             .n = outputs,
             .k = CeilDiv(heads.count, groups.count) * head_size,
             .groups = groups});
  AddWeight(builder, all,
            {.name = "wo_b", .n = builder.hidden_size(), .k = outputs});
  builder.model().layer_paths.emplace_back("layers.");
  // Two norms, and an attention sink for each head.
  builder.AddParameters(all, heads + (q_rank + head_size));
}

Mixer ReadCompressedMixer(const ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const int64_t head_size = config.Count("head_dim");
  return {
      .kind = Mixer::Kind::kCompressed,
      .heads = builder.ReadHeads(),
      .key_size = head_size,
      .value_size = head_size,
      .span_tokens = config.Width("sliding_window", 128),
      .latent_size = head_size,
      .rotary_size = std::min(head_size, config.Count("qk_rope_head_dim", 64))};
}

// The matrices are float32, so each element counts twice.
int64_t AddStreamMixing(ModelBuilder& builder) {
  const int64_t streams = builder.config().Positive("hc_mult", kMaxStreams, 4);
  builder.AddParameters(builder.All(), (2 + streams) * 2 * 2 * streams *
                                           streams * builder.hidden_size());
  return streams;
}

void DescribeDeepseekV4(ModelBuilder& builder) {
  AddGroupedProjections(builder);
  AddCompressors(builder);
  builder.AddNorms(builder.All(), 2);
  AddDeepseekExperts(builder, builder.All(), "ffn", Precision::k16Bit);
  AddStreamMixing(builder);
}

}  // namespace tileplan::llm
