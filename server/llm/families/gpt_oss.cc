// gpt-oss: biases throughout, and KV heads that are never copied.

#include "server/llm/families/families.h"

namespace tileplan::llm {

void DescribeGptOss(ModelBuilder& builder) {
  Attention attention = builder.ReadAttention();
  attention.kv_heads.copies = false;
  attention.qkv_bias = attention.output_bias = true;
  builder.AddAttention(builder.All(), attention);
  // An attention sink for each head.
  builder.Add(builder.All(), Buffer::Kind::kParameters, attention.heads);
  builder.AddNorms(builder.All(), 2);
  builder.NoteWindow("sliding_window");
  builder.AddExperts(
      builder.All(),
      {.width = builder.ReadMlpWidth(), .router = "router", .bias = true});
  builder.model().activation = Activation::kClampedSwiglu;
}

}  // namespace tileplan::llm
