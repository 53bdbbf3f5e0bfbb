// MiniMax-M2: `intermediate_size` is the width of an expert.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {

void DescribeMinimaxM2(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  if (config.Integer("shared_intermediate_size", 0, kMaxWidth).value_or(0) >
      0) {
    config.Refuse("shared_intermediate_size",
                  "is above 0, and tileplan has no rules for a shared expert "
                  "in MiniMax-M2; list its GEMMs for `tileplan select`");
  }
  const Attention attention = builder.ReadAttention();
  builder.AddAttention(builder.All(), attention);
  // Its norms of q and k span all the heads.
  builder.AddParameters(builder.All(), (attention.heads + attention.kv_heads) *
                                           attention.head_size);
  builder.AddNorms(builder.All(), 2);
  builder.AddExperts(builder.All(), {.width = builder.ReadMlpWidth(),
                                     .module = "block_sparse_moe",
                                     .router_precision = Precision::kFloat32});
}

}  // namespace tileplan::llm
