// Llama, Mistral and Phi-3, and Mixtral, which swaps their MLP for experts.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

void AddLlamaAttention(ModelBuilder& builder, int64_t usual_window_tokens = 0) {
  Attention attention = builder.ReadAttention();
  attention.window =
      ReadWindow(builder.config(),
                 {.tokens = usual_window_tokens, .layers = builder.All()});
  builder.AddAttention(builder.All(), attention);
  builder.AddNorms(builder.All(), 2);
}

void AddLlamaMlp(ModelBuilder& builder) {
  builder.AddMlp(builder.All(),
                 {.width = builder.ReadMlpWidth(),
                  .bias = builder.config().Flag("mlp_bias").value_or(false)});
}

}  // namespace

void DescribeLlama(ModelBuilder& builder) {
  AddLlamaAttention(builder);
  AddLlamaMlp(builder);
}

void DescribeMistral(ModelBuilder& builder) {
  AddLlamaAttention(builder, 4096);  // As in transformers' MistralConfig.
  AddLlamaMlp(builder);
}

void DescribeMixtral(ModelBuilder& builder) {
  AddLlamaAttention(builder);
  builder.AddExperts(builder.All(), {.width = builder.ReadMlpWidth(),
                                     .module = "block_sparse_moe"});
}

}  // namespace tileplan::llm
