// Llama 4: two MLP widths, and a shared expert that no key mentions.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

// Layers with rotary positions attend within a chunk. The fallbacks are those
// of transformers' Llama4TextConfig.
Window ReadChunks(const ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const std::vector<int64_t> rotary = config.Integers("no_rope_layers", 0, 1);
  const int64_t period = config.Count("no_rope_layer_interval", 4);
  const Layers chunked = builder.Where([&](int64_t i) {
    return i < std::ssize(rotary) ? rotary[i] == 1 : (i + 1) % period != 0;
  });
  return ReadWindow(config, {Mixer::Kind::kChunked, 8192, chunked},
                    "attention_chunk_size");
}

}  // namespace

void DescribeLlama4(ModelBuilder& builder) {
  Attention attention = builder.ReadAttention();
  attention.window = ReadChunks(builder);
  builder.AddAttention(builder.All(), attention);
  builder.AddNorms(builder.All(), 2);

  const int64_t step = builder.config().Count("interleave_moe_layer_step", 1);
  const Layers sparse =
      builder.Where([&](int64_t i) { return (i + 1) % step == 0; });
  if (const Layers dense = builder.All() & ~sparse; dense.any()) {
    builder.AddMlp(dense, {.width = builder.ReadWidth("intermediate_size_mlp"),
                           .module = "feed_forward"});
  }
  const Extent width = builder.ReadMlpWidth();
  builder.AddExperts(
      sparse, {.width = width, .module = "feed_forward", .router = "router"});
  builder.AddSharedExpert(
      sparse, {.width = width, .module = "feed_forward.shared_expert"});
}

}  // namespace tileplan::llm
