// Nemotron-H: each layer is one block, be it Mamba-2, attention, an MLP or
// experts. No MLP has a gate half.

#include "server/llm/model/families/families.h"

namespace tileplan::llm {
namespace {

void AddMamba(ModelBuilder& builder, const Layers& layers) {
  if (layers.none()) return;
  const ConfigReader& config = builder.config();
  const Extent heads =
      builder.ReadExtent(Extent::Kind::kHeads, "mamba_num_heads");
  Extent groups = builder.ReadExtent(Extent::Kind::kGroups, "n_groups");
  groups.copies = groups.count == 1;  // As in vLLM's mamba_mixer2.py.
  const int64_t state_size = config.Count("ssm_state_size");
  const int64_t head_size = config.Count("mamba_head_dim");
  const Size inner = heads * head_size;
  const Size convolved = inner + groups * (2 * state_size);
  const bool bias = config.Flag("use_bias").value_or(false);
  builder.Add(layers, {.name = "in_proj",
                       .n = inner + convolved + heads,
                       .k = builder.hidden_size(),
                       .modules = {"mixer.in_proj"},
                       .fused = !groups.copies,
                       .bias = bias});
  builder.Add(layers, {.name = "out_proj",
                       .n = builder.hidden_size(),
                       .k = inner,
                       .modules = {"mixer.out_proj"},
                       .bias = bias});

  const int64_t taps = config.Count("conv_kernel");
  const bool conv_bias = config.Flag("use_conv_bias").value_or(true);
  // The convolution, three scalars for each head, and the output's norm.
  builder.AddParameters(
      layers, convolved * (taps + (conv_bias ? 1 : 0)) + heads * 3 + inner);
  const bool narrow_state =
      config.Text("mamba_ssm_cache_dtype").value_or("").ends_with("float16");
  builder.AddMixer(
      layers, {.kind = Mixer::Kind::kStateSpace,
               .heads = heads,
               .key_size = state_size,
               .value_size = head_size,
               .state = Mixer::State{narrow_state ? 2 : 4, convolved, taps}});
}

void AddLatentExperts(ModelBuilder& builder, const Layers& layers) {
  if (layers.none()) return;
  const ConfigReader& config = builder.config();
  const int64_t hidden = builder.hidden_size();
  const int64_t latent = config.Width("moe_latent_size", hidden);
  builder.AddExperts(layers,
                     {.width = builder.ReadWidth("moe_intermediate_size"),
                      .module = "mixer",
                      .router_precision = Precision::kFloat32,
                      .input_size = latent,
                      .gated = false});
  if (config.Integer("n_shared_experts", 0, kMaxCount) != 0) {
    Extent width = builder.ReadWidth("moe_shared_expert_intermediate_size");
    width.key_factor = config.Count("n_shared_experts", 1);
    width.count *= width.key_factor;
    builder.AddSharedExpert(
        layers,
        {.width = width, .module = "mixer.shared_experts", .gated = false});
  }
  if (!config.Has("moe_latent_size")) return;
  builder.Add(layers, {.name = "fc1_latent_proj",
                       .role = Role::kRouter,
                       .n = latent,
                       .k = hidden,
                       .modules = {"mixer.fc1_latent_proj"}});
  builder.Add(layers, {.name = "fc2_latent_proj",
                       .role = Role::kRouter,
                       .n = hidden,
                       .k = latent,
                       .modules = {"mixer.fc2_latent_proj"}});
}

// A mark for each layer's block. Empty if the config is refused.
std::string ReadPattern(const ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  constexpr char kPatternKey[] = "hybrid_override_pattern";
  constexpr absl::string_view kMarks = "M*-E";
  if (!config.Has(kPatternKey) && config.Has("layers_block_type")) {
    const std::vector<Layers> kinds = builder.LayersByWord(
        "layers_block_type", {"mamba", "attention", "mlp", "moe"});
    std::string pattern(CountOf(builder.All()), kMarks[0]);
    for (size_t i = 0; i < pattern.size(); ++i) {
      for (size_t kind = 0; kind < kinds.size(); ++kind) {
        if (kinds[kind][i]) pattern[i] = kMarks[kind];
      }
    }
    return pattern;
  }
  std::string pattern = config.Text(kPatternKey).value_or("");
  if (!builder.CoversLayers(kPatternKey, pattern.size())) return "";
  if (pattern.find_first_not_of(kMarks.data(), 0, kMarks.size()) !=
      std::string::npos) {
    config.Refuse(kPatternKey, "must hold only the characters M, *, - and E");
  }
  return pattern;
}

}  // namespace

void DescribeNemotronH(ModelBuilder& builder) {
  const ConfigReader& config = builder.config();
  const std::string pattern = ReadPattern(builder);
  if (pattern.empty()) return;
  const auto marked = [&](char mark) {
    return builder.Where([&](int64_t i) { return pattern[i] == mark; });
  };
  AddMamba(builder, marked('M'));
  Attention attention = builder.ReadAttention();
  attention.module = "mixer";
  attention.rotary_size = 0;
  builder.AddAttention(marked('*'), attention);
  if (marked('-').any()) {
    builder.AddMlp(marked('-'),
                   {.width = builder.ReadMlpWidth(),
                    .module = "mixer",
                    .gated = false,
                    .bias = config.Flag("mlp_bias").value_or(false)});
  }
  AddLatentExperts(builder, marked('E'));
  builder.AddNorms(builder.All(), 1);
  builder.model().activation = Activation::kRelu2;
  builder.model().layer_paths.emplace_back("backbone.layers.");
}

}  // namespace tileplan::llm
