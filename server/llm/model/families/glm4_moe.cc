// GLM-4.5: grouped-query attention, with DeepSeek's experts.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {

void DescribeGlm4Moe(ModelBuilder& builder) {
  builder.AddMtpLayers();
  Attention attention = builder.ReadAttention();
  attention.output_bias = false;
  attention.qk_norm = builder.config().Flag("use_qk_norm").value_or(false);
  builder.AddAttention(builder.All(), attention);
  builder.AddNorms(builder.All(), 2);
  AddDeepseekMlps(builder, Precision::kFloat32);
}

}  // namespace tileplan::llm
