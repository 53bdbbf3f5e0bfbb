#include "server/llm/model/tower.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "server/llm/model/size.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kMaxPatchSide = 256;  // Far beyond any model.
constexpr int64_t kMaxMergedSide = 16;

// What the families' formulas share. The fallbacks are those of the usual
// tower, ViT-L/14, which transformers also supplies where a file is silent.
struct TowerSizes {
  TowerSizes(const ConfigReader& outer, const ConfigReader& config,
             int64_t text_size)
      : outer(outer),
        config(config),
        text(text_size),
        hidden(config.Count(
            config.FirstOf({"vt_hidden_size", "d_model", "hidden_size"}),
            1024)),
        width(config.Width(
            config.FirstOf({"vt_intermediate_size", "encoder_ffn_dim",
                            "intermediate_size"}),
            4 * hidden)),
        layers(config.Positive(
            config.FirstOf({"vt_num_hidden_layers", "depth", "encoder_layers",
                            "num_hidden_layers"}),
            kMaxLayers, 24)),
        patch(config.Positive("patch_size", kMaxPatchSide, 14)) {}

  // Attention, and an MLP of two matrices or, with a gate, three.
  int64_t Blocks(int64_t mlp_matrix_count) const {
    return layers * hidden *
           (4 * config.Count("qkv_hidden_size", hidden) +
            mlp_matrix_count * width);
  }

  int64_t PatchEmbedding() const { return 3 * patch * patch * hidden; }

  int64_t PatchCount() const {
    const int64_t side = config.Count("image_size", 224) / patch;
    return side * side;
  }

  // Of the neighbouring patches that become one token.
  int64_t MergedSize() const {
    const int64_t side =
        config.Positive("spatial_merge_size", kMaxMergedSide, 2);
    return side * side * hidden;
  }

  const ConfigReader& outer;
  const ConfigReader& config;
  int64_t text;
  int64_t hidden;
  int64_t width;
  int64_t layers;
  int64_t patch;
};

// These follow vLLM 0.35.0's classes.

Tower Qwen3Tower(const TowerSizes& s) {
  const int64_t tapped =
      std::min(s.layers, static_cast<int64_t>(std::ssize(s.config.Integers(
                             "deepstack_visual_indexes", 0, kMaxLayers))));
  const int64_t merger =
      s.MergedSize() *
      (s.MergedSize() + s.config.Width("out_hidden_size", s.text));
  return {
      .cut_count = s.Blocks(2) + (1 + tapped) * merger,
      .whole_count = 2 * s.PatchEmbedding() +
                     s.config.Width("num_position_embeddings", 2304) * s.hidden,
      .tapped_layer_count = tapped};
}

Tower Qwen2Tower(const TowerSizes& s) {
  return {s.Blocks(3) +
              s.MergedSize() *
                  (s.MergedSize() + s.config.Width("out_hidden_size", s.text)),
          2 * s.PatchEmbedding()};
}

Tower Gemma3Tower(const TowerSizes& s) {
  return {s.Blocks(2),
          s.PatchEmbedding() + (s.PatchCount() + s.text) * s.hidden};
}

Tower Gemma4Tower(const TowerSizes& s) {
  const int64_t positions = s.config.Width("position_embedding_size", 10240);
  return {s.Blocks(3),
          s.PatchEmbedding() + (2 * positions + s.text) * s.hidden};
}

Tower Llama4Tower(const TowerSizes& s) {
  const int64_t output = s.config.Width("projector_output_dim", 4096);
  return {s.Blocks(2) + s.PatchEmbedding() +
              s.width * s.config.Width("projector_input_dim", 4096) +
              output * output +
              s.config.Width("vision_output_dim", output) * s.text,
          (s.PatchCount() + 1) * s.hidden};
}

Tower Mistral3Tower(const TowerSizes& s) {
  return {s.Blocks(3) + s.text * (s.hidden + s.text),
          s.PatchEmbedding() + s.MergedSize() * s.hidden};
}

Tower KimiTower(const TowerSizes& s) {
  const int64_t positions = s.config.Count("init_pos_emb_height", 64) *
                            s.config.Count("init_pos_emb_width", 64);
  return {s.Blocks(2), s.PatchEmbedding() + positions * s.hidden +
                           s.MergedSize() * (s.MergedSize() + s.text)};
}

Tower MinimaxTower(const TowerSizes& s) {
  return {s.Blocks(2) + s.outer.Width("projector_hidden_size", s.text) *
                            (s.hidden + 6 * s.text),
          2 * s.PatchEmbedding()};
}

Tower GlmTower(const TowerSizes& s) {
  const int64_t output = s.config.Width("out_hidden_size", s.text);
  return {
      s.Blocks(3) +
          output * (output + 3 * s.config.Width("projection_intermediate_size",
                                                s.width)),
      2 * s.PatchEmbedding() + s.MergedSize() * output};
}

Tower DeepseekTower(const TowerSizes& s) {
  const int64_t side = s.config.Positive("downsample_ratio", kMaxMergedSide, 3);
  return {s.Blocks(3) + s.text * (side * side * s.hidden + s.text),
          s.PatchEmbedding()};
}

// Only its attention is cut.
Tower MuseTower(const TowerSizes& s) {
  const int64_t positions = s.config.Count("pos_emb_height", 32) *
                            s.config.Count("pos_emb_width", 32);
  const int64_t inner = s.outer.Width("projector_hidden_size", 4096);
  return {
      .cut_count = s.Blocks(0),
      .whole_count = s.Blocks(2) - s.Blocks(0) + 2 * s.PatchEmbedding() +
                     positions * s.hidden +
                     inner * (s.outer.Width("out_hidden_size", s.MergedSize()) +
                              inner + s.text),
      .cut_width = s.hidden};
}

struct TowerFamily {
  absl::string_view prefix;  // Of the outer `model_type`.
  Tower (*describe)(const TowerSizes&);
};

constexpr TowerFamily kTowerFamilies[] = {
    {"deepseek_v41", DeepseekTower}, {"gemma3", Gemma3Tower},
    {"gemma4", Gemma4Tower},         {"glm5_next", GlmTower},
    {"kimi_k25", KimiTower},         {"kimi_k3", KimiTower},
    {"llama4", Llama4Tower},         {"minimax_m3", MinimaxTower},
    {"mistral3", Mistral3Tower},     {"muse_glimmer", MuseTower},
    {"qwen2_5_vl", Qwen2Tower},      {"qwen3_5", Qwen3Tower},
    {"qwen3_vl", Qwen3Tower},
};

Tower PlainTower(const TowerSizes& sizes, absl::string_view kind,
                 std::vector<std::string>& assumptions) {
  assumptions.push_back(absl::StrCat("tileplan does not know this ", kind,
                                     " tower, and counts a plain transformer "
                                     "of its size, whole on each rank."));
  return {.whole_count = sizes.Blocks(2),
          .layer_count = sizes.layers,
          .hidden_size = sizes.hidden};
}

Tower VisionTower(const TowerSizes& sizes,
                  std::vector<std::string>& assumptions) {
  const std::string type = sizes.outer.Text("model_type").value_or("");
  const auto* family =
      std::ranges::find_if(kTowerFamilies, [&](const TowerFamily& each) {
        return type.starts_with(std::string(each.prefix));
      });
  if (family == std::end(kTowerFamilies))
    return PlainTower(sizes, "vision", assumptions);
  Tower tower = family->describe(sizes);
  const ConfigReader& config = sizes.config;
  tower.head_count =
      config.Integer(config.FirstOf({"num_attention_heads", "num_heads",
                                     "vt_num_attention_heads"}),
                     1, kMaxCount);
  if (tower.cut_width == 0) tower.cut_width = sizes.width;
  tower.layer_count = sizes.layers;
  tower.hidden_size = sizes.hidden;
  return tower;
}

}  // namespace

std::optional<Tower> ReadTower(const ConfigReader& outer, int64_t text_size,
                               std::vector<std::string>& assumptions) {
  std::optional<Tower> tower;
  if (const std::optional<ConfigReader> vision = outer.Section("vision_config"))
    tower = VisionTower({outer, *vision, text_size}, assumptions);
  if (const std::optional<ConfigReader> audio = outer.Section("audio_config")) {
    const Tower second =
        PlainTower({outer, *audio, text_size}, "audio", assumptions);
    if (!tower) return second;
    tower->whole_count += second.whole_count;
  }
  return tower;
}

}  // namespace tileplan::llm
