// The model types that tileplan knows. Any other is refused: many have the
// usual keys and other layers, so a guess would be plausible and wrong.

#ifndef TILEPLAN_SERVER_LLM_MODEL_FAMILIES_FAMILIES_H_
#define TILEPLAN_SERVER_LLM_MODEL_FAMILIES_FAMILIES_H_

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "server/llm/model/builder.h"

namespace tileplan::llm {

inline constexpr char kDescribeAdvice[] =
    "Run `python -m tileplan.describe MODEL --device NAME --out FILE` for a "
    "--description, "
    "or list its GEMMs for `tileplan select`";

struct Family {
  absl::string_view type;  // The language model's `model_type`.
  void (*describe)(ModelBuilder&);
  Defaults defaults;
  absl::string_view wrapper;  // The outer `model_type`, if it needs one.
};

void DescribeDeepseek(ModelBuilder& builder);
void DescribeDeepseekSparse(ModelBuilder& builder);
void DescribeDeepseekV4(ModelBuilder& builder);
void DescribeDeepseekV41(ModelBuilder& builder);
void DescribeGemma3(ModelBuilder& builder);
void DescribeGemma4(ModelBuilder& builder);
void DescribeGlm4Moe(ModelBuilder& builder);
void DescribeGlm4MoeLite(ModelBuilder& builder);
void DescribeGlm5Next(ModelBuilder& builder);
void DescribeGptOss(ModelBuilder& builder);
void DescribeKimiK3(ModelBuilder& builder);
void DescribeLlama(ModelBuilder& builder);
void DescribeLlama4(ModelBuilder& builder);
void DescribeMimoV2(ModelBuilder& builder);
void DescribeMinimaxM2(ModelBuilder& builder);
void DescribeMinimaxM3(ModelBuilder& builder);
void DescribeMistral(ModelBuilder& builder);
void DescribeMixtral(ModelBuilder& builder);
void DescribeMuse(ModelBuilder& builder);
void DescribeNemotronH(ModelBuilder& builder);
void DescribeNemotronNas(ModelBuilder& builder);
void DescribeQwen2(ModelBuilder& builder);
void DescribeQwen2Moe(ModelBuilder& builder);
void DescribeQwen3(ModelBuilder& builder);
void DescribeQwen3Moe(ModelBuilder& builder);
void DescribeQwen3Next(ModelBuilder& builder);
void DescribeQwen35(ModelBuilder& builder);

// Of transformers' Gemma3TextConfig. Published files rely on them.
inline constexpr Defaults kGemma3 = {.position_count = 131072,
                                     .layer_count = 26,
                                     .hidden_size = 2304,
                                     .head_count = 8,
                                     .kv_head_count = 4,
                                     .head_size = 256,
                                     .mlp_width = 9216,
                                     .vocab_size = 262208,
                                     .tied = true};

// The lengths and the rotary shares are those of transformers' config classes.
inline constexpr Family kFamilies[] = {
    {"deepseek_v2", DescribeDeepseek, {2048}},
    {"deepseek_v3", DescribeDeepseek, {4096}},
    {"deepseek_v32", DescribeDeepseekSparse, {163840}},
    {"deepseek_v4", DescribeDeepseekV4, {1048576}},
    {"deepseek_v41_text", DescribeDeepseekV41, {1048576}},
    {"gemma3_text", DescribeGemma3, kGemma3},
    {"gemma4_text", DescribeGemma4, {.position_count = 131072, .tied = true}},
    {"glm4_moe", DescribeGlm4Moe, {131072, 0.5}},
    {"glm4_moe_lite", DescribeGlm4MoeLite, {202752}},
    {"glm5_next_text", DescribeGlm5Next, {1048576}},
    {"glm_moe_dsa", DescribeDeepseekSparse, {202752}},
    {"gpt_oss", DescribeGptOss, {131072}},
    {"kimi_k2", DescribeDeepseek, {4096}},
    {"kimi_linear", DescribeKimiK3, {1048576}, "kimi_k3"},
    {"llama", DescribeLlama, {2048}},
    {"llama4_text", DescribeLlama4, {131072}},
    {"mimo", DescribeQwen2, {32768}},
    {"mimo_v2_flash", DescribeMimoV2, {262144}},
    {"minimax_m2", DescribeMinimaxM2, {196608}},
    {"minimax_m3_vl", DescribeMinimaxM3, {1048576}, "minimax_m3_vl"},
    {"mistral", DescribeMistral, {131072}},
    {"mixtral", DescribeMixtral, {131072}},
    {"muse_glimmer_text", DescribeMuse, {131072}},
    {"nemotron-nas", DescribeNemotronNas, {8192}},
    {"nemotron_h", DescribeNemotronH, {4096}},
    {"phi3", DescribeLlama, {4096}},
    {"qwen2", DescribeQwen2, {32768}},
    {"qwen2_5_vl", DescribeQwen2, {32768}},
    {"qwen2_5_vl_text", DescribeQwen2, {32768}},
    {"qwen2_moe", DescribeQwen2Moe, {32768}},
    {"qwen3", DescribeQwen3, {32768}},
    {"qwen3_5_moe_text", DescribeQwen3Next, {32768, 0.25}},
    {"qwen3_5_text", DescribeQwen35, {32768, 0.25}},
    {"qwen3_moe", DescribeQwen3Moe, {32768}},
    {"qwen3_next", DescribeQwen3Next, {32768, 0.25}},
    {"qwen3_vl_moe_text", DescribeQwen3Moe, {128000}},
    {"qwen3_vl_text", DescribeQwen3, {128000}},
};

// Parts that one family lends to others.

// `state` reads on from the key: "is set".
inline void RefuseVariant(const ConfigReader& section, absl::string_view key,
                          absl::string_view state) {
  section.Refuse(
      key,
      absl::StrCat(
          state, ", and tileplan has no rules for that variant of the model. ",
          kDescribeAdvice));
}

// With `has_gate`, the first projection also makes a gate for the output.
void AddLatentAttention(ModelBuilder& builder, const Layers& layers,
                        bool has_gate = false);

// Makes latent attention sparse. Of its layers, `indexed` have an indexer.
void AddIndexers(ModelBuilder& builder, const Layers& indexed,
                 int64_t tokens_per_key = 1);

// DeepSeek-V4's attention weights.
void AddGroupedProjections(ModelBuilder& builder);

// A layer of it that keeps only its window.
Mixer ReadCompressedMixer(const ModelBuilder& builder);

// Each layer mixes its residual streams twice. Returns how many there are.
int64_t AddStreamMixing(ModelBuilder& builder);

// Dense MLPs in the first layers, and AddDeepseekExperts in the rest.
void AddDeepseekMlps(ModelBuilder& builder, Precision router_precision);
void AddDeepseekExperts(ModelBuilder& builder, const Layers& layers,
                        const std::string& module, Precision router_precision);
// Experts, and a gated shared one, in the layers that the config picks.
void AddQwenMlps(ModelBuilder& builder, Precision router_precision);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_FAMILIES_FAMILIES_H_
