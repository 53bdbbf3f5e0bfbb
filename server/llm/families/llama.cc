// Llama, Mistral and Phi-3, and Mixtral, which swaps their MLP for experts.

#include "server/llm/families/families.h"

namespace tileplan::llm {
namespace {

void AddLlamaAttention(ModelBuilder& builder) {
  builder.AddAttention(builder.All(), builder.ReadAttention());
  builder.AddNorms(builder.All(), 2);
  if (builder.config().Has("sliding_window")) {
    builder.NoteWindow("sliding_window");
  }
  builder.model().habits.sglang_data_parallel_attention = false;
}

}  // namespace

void DescribeLlama(ModelBuilder& builder) {
  AddLlamaAttention(builder);
  builder.AddMlp(builder.All(),
                 {.width = builder.ReadMlpWidth(),
                  .bias = builder.config().Flag("mlp_bias").value_or(false)});
}

void DescribeMixtral(ModelBuilder& builder) {
  AddLlamaAttention(builder);
  builder.AddExperts(builder.All(), {.width = builder.ReadMlpWidth(),
                                     .module = "block_sparse_moe"});
}

}  // namespace tileplan::llm
