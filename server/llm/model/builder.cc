#include "server/llm/model/builder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kMaxVocabSize = 1 << 24;

std::vector<std::string> Under(absl::string_view parent,
                               std::initializer_list<absl::string_view> names) {
  std::vector<std::string> paths;
  for (const absl::string_view name : names) {
    paths.push_back(absl::StrCat(parent, parent.empty() ? "" : ".", name));
  }
  return paths;
}

}  // namespace

ModelBuilder::ModelBuilder(ConfigReader config, const Defaults& defaults,
                           bool with_mtp)
    : config_(std::move(config)), defaults_(defaults), with_mtp_(with_mtp) {
  // Nemotron may give a list of its layers in place of their count.
  const int64_t listed = std::ssize(config_.Texts("layers_block_type"));
  model_.layer_count = config_.Positive(
      "num_hidden_layers", kMaxLayers,
      listed > 0 && listed <= kMaxLayers ? listed : defaults.layer_count);
  model_.hidden_size = config_.Width("hidden_size", defaults.hidden_size);
  model_.positions =
      ReadPositions(config_, {.count = defaults.position_count,
                              .rotary_share = defaults.rotary_share});
}

Layers ModelBuilder::All() const {
  return LayerRange(0, model_.layer_count + model_.mtp_layer_count);
}

bool ModelBuilder::CoversLayers(absl::string_view key, size_t size) const {
  if (static_cast<int64_t>(size) >= model_.layer_count) return true;
  config_.Refuse(key, absl::StrCat("describes ", size,
                                   " layers, but num_hidden_layers is ",
                                   model_.layer_count));
  return false;
}

std::vector<Layers> ModelBuilder::LayersByWord(
    absl::string_view key,
    std::initializer_list<absl::string_view> words) const {
  std::vector<Layers> layers(words.size());
  const std::vector<std::string> list = config_.Texts(key);
  if (!CoversLayers(key, list.size())) return layers;
  for (int64_t i = 0; i < model_.layer_count; ++i) {
    const auto* word = std::find(words.begin(), words.end(), list[i]);
    if (word == words.end()) {
      config_.Refuse(Indexed(key, i),
                     absl::StrCat("is ", Quoted(list[i]), "; it must be ",
                                  absl::StrJoin(words, " or ")));
      break;
    }
    layers[word - words.begin()].set(i);
  }
  return layers;
}

Layers ModelBuilder::LayersMarked(const ConfigReader& section,
                                  absl::string_view key) const {
  const std::vector<int64_t> marks = section.Integers(key, 0, 1);
  if (std::ssize(marks) < model_.layer_count) {
    section.Refuse(key, absl::StrCat("describes ", marks.size(),
                                     " layers, but num_hidden_layers is ",
                                     model_.layer_count));
  }
  return Where(
      [&](int64_t i) { return i < std::ssize(marks) && marks[i] == 1; });
}

Layers ModelBuilder::LayersListed(const ConfigReader& section,
                                  absl::string_view key, int64_t first) const {
  Layers layers;
  for (const int64_t number : section.Integers(key, first, kMaxLayers))
    layers.set(number - first);
  return layers & All();
}

Extent ModelBuilder::ReadExtent(Extent::Kind kind, absl::string_view key,
                                std::optional<int64_t> fallback) const {
  const int64_t most = kind == Extent::Kind::kVocabulary ? kMaxVocabSize
                       : kind == Extent::Kind::kWidth    ? kMaxWidth
                                                         : kMaxCount;
  return {.kind = kind,
          .key = config_.Path(key),
          .count = config_.Positive(key, most, fallback),
          .copies = kind == Extent::Kind::kKvHeads};
}

Extent ModelBuilder::ReadWidth(absl::string_view key) const {
  return ReadExtent(Extent::Kind::kWidth, key);
}

Extent ModelBuilder::ReadHeads() const {
  return ReadExtent(Extent::Kind::kHeads, "num_attention_heads",
                    defaults_.head_count);
}

Extent ModelBuilder::ReadMlpWidth() const {
  return ReadExtent(Extent::Kind::kWidth, "intermediate_size",
                    defaults_.mlp_width);
}

// The lists of spellings here and below are those of vLLM's
// model_arch_config_convertor.py, in its order.
Attention ModelBuilder::ReadAttention() const {
  const Extent heads = ReadHeads();
  absl::string_view kv_key =
      config_.FirstOf({"n_head_kv", "num_kv_heads", "num_key_value_heads",
                       "multi_query_group_num", "num_attention_groups"});
  if (!config_.Has(kv_key)) kv_key = "num_key_value_heads";
  const Extent kv_heads =
      ReadExtent(Extent::Kind::kKvHeads, kv_key,
                 defaults_.kv_head_count.value_or(heads.count));
  if (!Divides(kv_heads.count, heads.count)) {
    config_.Refuse(kv_key, absl::StrCat("is ", kv_heads.count,
                                        "; it must divide num_attention_heads, "
                                        "which is ",
                                        heads.count));
  }
  int64_t head_size = config_.Integer("head_dim", 0, kMaxCount).value_or(0);
  if (head_size == 0) {
    head_size =
        config_.Count("hidden_size_per_head", defaults_.head_size.value_or(0));
  }
  if (head_size == 0 && !Divides(heads.count, hidden_size())) {
    config_.Refuse("head_dim",
                   absl::StrCat("is missing, and hidden_size (", hidden_size(),
                                ") is not a multiple of num_attention_heads (",
                                heads.count, ")"));
  }
  if (head_size == 0) head_size = CeilDiv(hidden_size(), heads.count);
  const bool bias = config_.Flag("attention_bias").value_or(false);
  return {
      .heads = heads,
      .kv_heads = kv_heads,
      .head_size = head_size,
      .rotary_size = config_.Count(
          "rotary_dim", static_cast<int64_t>(Real(head_size) *
                                             model_.positions.rotary_share)),
      .qkv_bias = bias,
      .output_bias = bias};
}

absl::string_view ModelBuilder::ExpertCountKey() const {
  return config_.FirstOf({"num_experts", "moe_num_experts", "n_routed_experts",
                          "num_local_experts"});
}

bool ModelBuilder::HasExperts() const {
  return config_.Integer(ExpertCountKey(), 0, kMaxCount).value_or(0) > 0;
}

void ModelBuilder::Add(const Layers& layers, Matrix matrix) {
  if (layers.none()) return;
  matrix.layers = layers;
  model_.matrices.push_back(std::move(matrix));
}

void ModelBuilder::AddMixer(const Layers& layers, Mixer mixer) {
  if (layers.none()) return;
  mixer.layers = layers;
  model_.mixers.push_back(std::move(mixer));
}

void ModelBuilder::AddParameters(const Layers& layers, Size size) {
  if (layers.any()) model_.parameters.push_back({std::move(size), layers});
}

void ModelBuilder::AddNorms(const Layers& layers, int64_t count) {
  AddParameters(layers, count * hidden_size());
}

void ModelBuilder::AddAttention(const Layers& layers,
                                const Attention& attention) {
  const Size q = attention.heads * attention.head_size;
  const int64_t value_size = attention.value_size.value_or(attention.head_size);
  Size kv = attention.kv_heads * (attention.head_size + value_size);
  if (attention.index_size > 0)
    kv = kv + attention.kv_heads * attention.index_size + attention.index_size;
  Add(layers,
      {.name = "qkv_proj",
       .n = q * (attention.output_gate ? 2 : 1) + kv,
       .k = hidden_size(),
       .modules = Under(attention.module, {"qkv_proj"}),
       .pieces = Under(attention.module, {"q_proj", "k_proj", "v_proj"}),
       .fused = true,
       .bias = attention.qkv_bias});
  Add(layers, {.name = "o_proj",
               .n = hidden_size(),
               .k = attention.heads * value_size,
               .modules = Under(attention.module, {"o_proj"}),
               .bias = attention.output_bias});
  Mixer mixer = {.heads = attention.heads,
                 .kv_heads = attention.kv_heads,
                 .key_size = attention.head_size,
                 .value_size = value_size,
                 .plain_index_size = attention.index_size};
  AddMixer(layers & ~attention.window.layers, mixer);
  mixer.kind = attention.window.kind;
  mixer.span_tokens = attention.window.tokens;
  AddMixer(layers & attention.window.layers, mixer);
  if (layers.any()) AddRotaryTable(attention.rotary_size);
  if (attention.qk_norm) {
    AddParameters(layers, 2 * attention.head_size);
  }
}

void ModelBuilder::AddFeedForward(const Layers& layers, const Mlp& mlp,
                                  Role role, const std::string& name_prefix) {
  Add(layers,
      {.name = name_prefix + (mlp.gated ? "gate_up_proj" : "up_proj"),
       .role = role,
       .n = mlp.width * (mlp.gated ? 2 : 1),
       .k = hidden_size(),
       .modules = Under(mlp.module, {mlp.gated ? "gate_up_proj" : "up_proj"}),
       .pieces = mlp.gated ? Under(mlp.module, {"gate_proj", "up_proj"})
                           : std::vector<std::string>(),
       .fused = mlp.gated,
       .bias = mlp.bias});
  Add(layers, {.name = name_prefix + "down_proj",
               .role = role,
               .n = hidden_size(),
               .k = mlp.width,
               .modules = Under(mlp.module, {"down_proj"}),
               .bias = mlp.bias});
}

void ModelBuilder::AddMlp(const Layers& layers, const Mlp& mlp) {
  AddFeedForward(layers, mlp, Role::kMlp, "");
}

void ModelBuilder::AddMlp(const Layers& layers) {
  if (layers.any()) AddMlp(layers, {.width = ReadMlpWidth()});
}

void ModelBuilder::AddSharedExpert(const Layers& layers, const Mlp& mlp) {
  AddFeedForward(layers, mlp, Role::kSharedExpert, "shared_expert.");
}

void ModelBuilder::AddExperts(const Layers& layers,
                              const RoutedExperts& experts) {
  if (layers.none()) return;
  Routing& routing = model_.routing;
  routing.key = config_.Path(ExpertCountKey());
  routing.expert_count = config_.Count(ExpertCountKey());
  absl::string_view top_key =
      config_.FirstOf({"num_experts_per_tok", "num_experts_per_token",
                       "top_k_experts", "moe_topk", "moe_top_k"});
  if (!config_.Has(top_key)) top_key = "num_experts_per_tok";
  routing.experts_per_token = config_.Positive(top_key, routing.expert_count);
  routing.gated = experts.gated;
  Add(layers, {.name = "router",
               .role = Role::kRouter,
               .n = routing.expert_count,
               .k = hidden_size(),
               .modules = Under(experts.module, {experts.router}),
               .precision = experts.router_precision,
               .bias = experts.bias});
  // Engines store all of a layer's experts alike, so the first stands for them.
  const std::vector<std::string> modules = Under(
      experts.module,
      {"experts", "experts.gate_up_proj", "experts.0.up_proj", "experts.0.w1"});
  const int64_t input_size = experts.input_size.value_or(hidden_size());
  Add(layers, {.name = "w13",
               .role = Role::kExpertUp,
               .n = experts.width * (experts.gated ? 2 : 1),
               .k = input_size,
               .modules = modules,
               .bias = experts.bias});
  Add(layers, {.name = "w2",
               .role = Role::kExpertDown,
               .n = input_size,
               .k = experts.width,
               .modules = modules,
               .bias = experts.bias});
}

// As vLLM's deepseek_mtp.py builds them. They share the embedding and lm_head.
void ModelBuilder::AddMtpLayers() {
  if (!with_mtp_) return;
  model_.mtp_layer_count =
      config_.Positive("num_nextn_predict_layers", kMaxMtpLayers);
  const Layers added = All() & ~LayerRange(0, model_.layer_count);
  Add(added, {.name = "eh_proj",
              .n = hidden_size(),
              .k = 2 * hidden_size(),
              .precision = Precision::k16Bit});
  AddNorms(added, 3);
}

void ModelBuilder::AddRotaryTable(int64_t size) {
  const RotaryTable table = {model_.positions.TableRows(), size};
  if (size > 0 && std::ranges::count(model_.rotary_tables, table) == 0) {
    model_.rotary_tables.push_back(table);
  }
}

Model ModelBuilder::Finish() && {
  const Extent vocabulary =
      ReadExtent(Extent::Kind::kVocabulary, "vocab_size", defaults_.vocab_size);
  model_.vocab_size = vocabulary.count;
  const Layers last = LayerRange(model_.layer_count - 1, model_.layer_count);
  Matrix table = {.name = "embed_tokens",
                  .role = Role::kEmbedding,
                  .n = vocabulary,
                  .k = hidden_size(),
                  .precision = Precision::k16Bit};
  Add(LayerRange(0, 1), table);
  table.name = "lm_head";
  table.role = Role::kHead;
  table.precision = Precision::kHead;
  Add(last, table);
  AddNorms(last, 1);
  return std::move(model_);
}

}  // namespace tileplan::llm
