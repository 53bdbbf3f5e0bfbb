// Qwen2 and Qwen3, dense and with experts.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

// Whether a layer has the window, given `max_window_layers`. The rules and the
// fallbacks are those of transformers' config classes.
using WindowRule = bool (*)(int64_t layer, int64_t bound);

bool FromTheBound(int64_t layer, int64_t bound) { return layer >= bound; }

void AddQwenAttention(ModelBuilder& builder, Attention attention,
                      WindowRule has_window) {
  const ConfigReader& config = builder.config();
  // Files set `sliding_window` whether or not it is used.
  if (config.Flag("use_sliding_window").value_or(false)) {
    const int64_t bound =
        config.Integer("max_window_layers", 0, kMaxLayers).value_or(28);
    const Layers layers =
        builder.Where([&](int64_t i) { return has_window(i, bound); });
    attention.window = ReadWindow(config, {.tokens = 4096, .layers = layers});
  }
  builder.AddAttention(builder.All(), attention);
  builder.AddNorms(builder.All(), 2);
}

void AddQwen2Attention(ModelBuilder& builder, WindowRule has_window) {
  Attention attention = builder.ReadAttention();
  attention.qkv_bias = builder.config().Flag("qkv_bias").value_or(true);
  attention.output_bias = false;
  AddQwenAttention(builder, attention, has_window);
}

void AddQwen3Attention(ModelBuilder& builder, WindowRule has_window) {
  Attention attention = builder.ReadAttention();
  attention.qk_norm = true;
  AddQwenAttention(builder, attention, has_window);
}

}  // namespace

void AddQwenMlps(ModelBuilder& builder, Precision router_precision) {
  const ConfigReader& config = builder.config();
  const int64_t step = config.Count("decoder_sparse_step", 1);
  Layers sparse;
  if (builder.HasExperts()) {
    sparse = builder.Where([&](int64_t i) { return (i + 1) % step == 0; });
  }
  for (const int64_t i : config.Integers("mlp_only_layers", 0, kMaxLayers)) {
    sparse.reset(i);
  }
  builder.AddMlp(builder.All() & ~sparse);
  if (sparse.none()) return;

  builder.AddExperts(sparse,
                     {.width = builder.ReadWidth("moe_intermediate_size"),
                      .router_precision = router_precision});
  constexpr char kSharedKey[] = "shared_expert_intermediate_size";
  if (config.Integer(kSharedKey, 0, kMaxWidth).value_or(0) == 0) return;
  builder.AddSharedExpert(sparse, {.width = builder.ReadWidth(kSharedKey),
                                   .module = "mlp.shared_expert"});
  builder.Add(sparse, {.name = "shared_expert_gate",
                       .role = Role::kRouter,
                       .n = 1,
                       .k = builder.hidden_size(),
                       .precision = Precision::k16Bit});
}

void DescribeQwen2(ModelBuilder& builder) {
  AddQwen2Attention(builder, FromTheBound);
  builder.AddMlp(builder.All());
}

void DescribeQwen2Moe(ModelBuilder& builder) {
  AddQwen2Attention(builder, [](int64_t layer, int64_t bound) {
    return layer % 2 == 0 && layer < bound;
  });
  AddQwenMlps(builder, Precision::k16Bit);
}

void DescribeQwen3(ModelBuilder& builder) {
  AddQwen3Attention(builder, FromTheBound);
  builder.AddMlp(builder.All());
}

void DescribeQwen3Moe(ModelBuilder& builder) {
  AddQwen3Attention(builder, [](int64_t, int64_t) { return true; });
  AddQwenMlps(builder, Precision::kFp8Only);
}

}  // namespace tileplan::llm
