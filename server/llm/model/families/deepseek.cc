// DeepSeek-V2 and V3, Kimi-K2 and GLM-4.7-Flash, which have latent attention;
// and DeepSeek-V3.2 and GLM-5, which add an indexer to it.

#include <algorithm>
#include <utility>

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

Layers IndexedLayers(const ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  if (config.Has("index_topk_pattern")) {
    config.Refuse("index_topk_pattern",
                  "is set, and tileplan has no rule for it; give the layers "
                  "as indexer_types");
  }
  if (config.Has("indexer_types")) {
    return builder.All() &
           ~builder.LayersByWord("indexer_types", {"full", "shared"})[1];
  }
  const int64_t period = config.Count("index_topk_freq", 1);
  const int64_t offset =
      config.Integer("index_skip_topk_offset", 0, kMaxLayers).value_or(2);
  return builder.Where([&](int64_t i) {
    return std::max<int64_t>(i - offset + 1, 0) % period == 0;
  });
}

Layers SparseLayers(const ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  if (!builder.HasExperts()) return {};
  const std::optional<int64_t> first =
      config.Integer("first_k_dense_replace", 0, kMaxLayers);
  if (!first && config.Has("mlp_layer_types")) {
    return builder.All() &
           ~builder.LayersByWord("mlp_layer_types", {"dense", "sparse"})[0];
  }
  const Layers late = builder.All() & ~LayerRange(0, first.value_or(0));
  if (!config.IsList("moe_layer_freq")) {
    const int64_t period = config.Count("moe_layer_freq", 1);
    return late & builder.Where([&](int64_t i) { return i % period == 0; });
  }
  const std::vector<int64_t> marks = config.Integers("moe_layer_freq", 0, 1);
  if (!builder.CoversLayers("moe_layer_freq", marks.size())) return {};
  return late & builder.Where([&](int64_t i) {
    return i >= std::ssize(marks) || marks[i] == 1;
  });
}

}  // namespace

void AddDeepseekExperts(ModelBuilder& builder, const Layers& layers,
                        const std::string& module, Precision router_precision) {
  Extent width = builder.ReadWidth("moe_intermediate_size");
  builder.AddExperts(
      layers,
      {.width = width, .module = module, .router_precision = router_precision});
  const int64_t shared_count =
      builder.config().Integer("n_shared_experts", 0, kMaxCount).value_or(0);
  if (shared_count == 0) return;
  width.count *= shared_count;
  width.key_factor = shared_count;
  builder.AddSharedExpert(
      layers, {.width = width, .module = module + ".shared_experts"});
  builder.model().routing.fusable_count = shared_count;
}

void AddDeepseekMlps(ModelBuilder& builder, Precision router_precision) {
  const Layers sparse = SparseLayers(builder);
  builder.AddMlp(builder.All() & ~sparse);
  if (sparse.any())
    AddDeepseekExperts(builder, sparse, "mlp", router_precision);
}

void DescribeDeepseek(ModelBuilder& builder) {
  builder.AddMtpLayers();
  const ConfigReader& config = builder.config();
  if (config.Has("kv_lora_rank") || config.Has("q_lora_rank")) {
    AddLatentAttention(builder, builder.All());
  } else {
    builder.AddAttention(builder.All(), builder.ReadAttention());
  }
  builder.AddNorms(builder.All(), 2);
  AddDeepseekMlps(builder, Precision::k16Bit);
}

void DescribeGlm4MoeLite(ModelBuilder& builder) {
  builder.AddMtpLayers();
  AddLatentAttention(builder, builder.All());
  builder.AddNorms(builder.All(), 2);
  AddDeepseekMlps(builder, Precision::kFloat32);
}

void DescribeDeepseekSparse(ModelBuilder& builder) {
  DescribeDeepseek(builder);
  AddIndexers(builder, IndexedLayers(builder));
}

}  // namespace tileplan::llm
