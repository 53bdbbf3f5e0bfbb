// gpt-oss: biases throughout, and KV heads that are never copied.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {

void DescribeGptOss(ModelBuilder& builder) {
  Attention attention = builder.ReadAttention();
  attention.kv_heads.copies = false;
  attention.qkv_bias = attention.output_bias = true;
  // The fallbacks are those of transformers' GptOssConfig.
  const Layers even = builder.Where([](int64_t i) { return i % 2 == 0; });
  attention.window =
      ReadWindow(builder.config(), {.tokens = 128, .layers = even});
  builder.AddAttention(builder.All(), attention);
  // An attention sink for each head.
  builder.AddParameters(builder.All(), attention.heads);
  builder.AddNorms(builder.All(), 2);
  builder.AddExperts(
      builder.All(),
      {.width = builder.ReadMlpWidth(), .router = "router", .bias = true});
  builder.model().activation = Activation::kClampedSwiglu;
}

}  // namespace tileplan::llm
