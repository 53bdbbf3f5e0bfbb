// Muse: Llama's layers, with a gate on attention's output.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {

void DescribeMuse(ModelBuilder& builder) {
  Attention attention = builder.ReadAttention();
  attention.window =
      ReadWindow(builder.config(), {.tokens = 0, .layers = builder.All()});
  builder.AddAttention(builder.All(), attention);
  builder.Add(builder.All(), {.name = "output_gate_proj",
                              .n = attention.heads * attention.head_size,
                              .k = builder.hidden_size(),
                              .modules = {"self_attn.output_gate_proj",
                                          "self_attn.gate_proj"}});
  builder.AddNorms(builder.All(), 4);
  builder.AddMlp(builder.All());
}

}  // namespace tileplan::llm
