// Llama, Mistral and Phi-3, and Mixtral, which swaps their MLP for experts.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

void AddLlamaAttention(ModelBuilder& builder) {
  Attention attention = builder.ReadAttention();
  attention.window = ReadWindow(builder.config(), {.layers = builder.All()});
  builder.AddAttention(builder.All(), attention);
  builder.AddNorms(builder.All(), 2);
  if (builder.config().Has("sliding_window")) {
    builder.NoteWindow("sliding_window");
  }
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
