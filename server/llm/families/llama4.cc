// Llama 4: two MLP widths, and a shared expert that no key mentions.

#include "server/llm/families/families.h"

namespace tileplan::llm {

void DescribeLlama4(ModelBuilder& builder) {
  builder.AddAttention(builder.All(), builder.ReadAttention());
  builder.AddNorms(builder.All(), 2);
  builder.NoteWindow("attention_chunk_size");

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
  builder.model().habits.sequence_parallel_experts = true;
}

}  // namespace tileplan::llm
