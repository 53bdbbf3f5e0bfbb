// Kimi-K3 and GLM-5.3-Flash: delta attention, a kind of linear attention, in
// most layers, and latent attention in the rest.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

struct Delta {
  Extent heads;
  int64_t head_size = 1;
  int64_t taps = 1;

  Size Inner() const { return heads * head_size; }
};

std::optional<ConfigReader> DeltaSection(const ModelBuilder& builder) {
  constexpr char kKey[] = "linear_attn_config";
  std::optional<ConfigReader> section = builder.config().Section(kKey);
  if (!section)
    builder.config().Refuse(kKey,
                            "is missing, and this type of model needs it");
  return section;
}

Delta ReadDelta(const ConfigReader& section) {
  return {{Extent::Kind::kHeads, section.Path("num_heads"),
           section.Count("num_heads")},
          section.Count("head_dim"),
          section.Count("short_conv_kernel_size")};
}

// `input` is the family's own projection. `gates` expand a narrow gate for each
// head.
void AddDeltaAttention(ModelBuilder& builder, const Layers& layers,
                       const Delta& delta, Matrix input,
                       std::initializer_list<const char*> gates) {
  const auto add = [&](Matrix matrix) {
    matrix.modules.insert(matrix.modules.begin(), "self_attn." + matrix.name);
    builder.Add(layers, std::move(matrix));
  };
  input.k = builder.hidden_size();
  input.fused = true;
  add(std::move(input));
  for (const char* name : gates)
    add({.name = name, .n = delta.Inner(), .k = delta.head_size});
  add({.name = "o_proj", .n = builder.hidden_size(), .k = delta.Inner()});
  // The convolution and the time steps are float32.
  builder.AddParameters(layers, delta.Inner() * (2 * (3 * delta.taps + 1)));
  builder.AddMixer(layers,
                   {.kind = Mixer::Kind::kLinear,
                    .heads = delta.heads,
                    .key_size = delta.head_size,
                    .value_size = delta.head_size,
                    .state = Mixer::State{4, delta.Inner() * 3, delta.taps}});
}

// The experts work at a narrower size than the model's.
void AddKimiExperts(ModelBuilder& builder, const Layers& layers) {
  const ConfigReader& config = builder.config();
  const int64_t hidden = builder.hidden_size();
  const int64_t narrow = config.Width("routed_expert_hidden_size", hidden);
  Extent width = builder.ReadWidth("moe_intermediate_size");
  builder.AddExperts(
      layers,
      {.width = width, .module = "block_sparse_moe", .input_size = narrow});
  builder.model().routing.least_cut_width =
      256;  // As in vLLM's kimi_k3/amd/linear.py.
  width.key_factor =
      config.Integer("num_shared_experts", 0, kMaxCount).value_or(0);
  width.count *= width.key_factor;
  if (width.count > 0)
    builder.AddSharedExpert(
        layers, {.width = width, .module = "block_sparse_moe.shared_experts"});
  if (!config.Has("routed_expert_hidden_size")) return;
  builder.Add(layers, {.name = "routed_expert_down_proj",
                       .role = Role::kRouter,
                       .n = narrow,
                       .k = hidden,
                       .precision = Precision::k16Bit});
  // Each rank adds its part of this to its part of the shared expert's output.
  const bool is_cut =
      width.count > 0 &&
      config.Number("routed_scaling_factor", 0, kMaxWidth).value_or(1) == 1;
  builder.Add(layers, {.name = "routed_expert_up_proj",
                       .role = is_cut ? Role::kLatentUp : Role::kRouter,
                       .n = is_cut ? Size({Extent::Kind::kGroups,
                                           config.Path("hidden_size"), hidden})
                                   : hidden,
                       .k = narrow,
                       .precision = Precision::k16Bit});
}

}  // namespace

void DescribeKimiK3(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const std::optional<ConfigReader> section = DeltaSection(builder);
  if (!section) return;
  if (section->Flag("use_full_rank_gate") != true)
    RefuseVariant(*section, "use_full_rank_gate", "is not true");
  if (!config.Has("q_lora_rank"))
    RefuseVariant(config, "q_lora_rank", "is missing");
  if (config.Has("dsa_config")) RefuseVariant(config, "dsa_config", "is set");

  const Delta delta = ReadDelta(*section);
  const Layers linear =
      builder.LayersListed(*section, "kda_layers", /*first=*/1);
  Size inputs = delta.Inner() * 4 + delta.heads + delta.head_size;
  inputs.multiple = 16;
  AddDeltaAttention(
      builder, linear, delta,
      {.name = "in_proj_qkvgfab", .n = inputs, .modules = {"self_attn.q_proj"}},
      {"f_b_proj"});
  AddLatentAttention(builder, builder.All() & ~linear,
                     config.Flag("mla_use_output_gate").value_or(false));
  builder.model().rotary_tables.clear();  // Its positions are not rotary.
  // With the norms and the one-row weights that mix earlier layers' outputs.
  builder.AddNorms(builder.All(), 6);
  const Layers dense =
      builder.All() &
      LayerRange(
          0,
          config.Integer("first_k_dense_replace", 0, kMaxLayers).value_or(0));
  builder.AddMlp(dense);
  AddKimiExperts(builder, builder.All() & ~dense);
}

void DescribeGlm5Next(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const std::optional<ConfigReader> section = DeltaSection(builder);
  if (!section) return;
  const Layers linear = builder.LayersByWord(
      "layer_types",
      {"linear_attention", "deepseek_sparse_attention", "full_attention"})[0];
  const Layers latent = builder.All() & ~linear;
  AddLatentAttention(builder, latent);
  AddIndexers(builder, latent, config.Count("index_kpool", 1));
  const Delta delta = ReadDelta(*section);
  AddDeltaAttention(builder, linear, delta,
                    {.name = "in_proj_qkvbfg_a",
                     .n = delta.Inner() * 3 + delta.heads + 2 * delta.head_size,
                     .modules = {"self_attn.q_proj"}},
                    {"f_b_proj", "g_b_proj"});
  builder.AddNorms(builder.All(), 2);
  AddDeepseekMlps(builder, Precision::k16Bit);
  if (config.Flag("mhc").value_or(true)) AddStreamMixing(builder);
}

}  // namespace tileplan::llm
