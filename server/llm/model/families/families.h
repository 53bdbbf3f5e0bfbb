// The model types that tileplan knows. Any other is refused: many have the
// usual keys and other layers, so a guess would be plausible and wrong.

#ifndef TILEPLAN_SERVER_LLM_MODEL_FAMILIES_FAMILIES_H_
#define TILEPLAN_SERVER_LLM_MODEL_FAMILIES_FAMILIES_H_

#include "absl/strings/string_view.h"
#include "server/llm/model/builder.h"

namespace tileplan::llm {

struct Family {
  absl::string_view type;  // The language model's `model_type`.
  void (*describe)(ModelBuilder&);
  Defaults defaults;
};

void DescribeDeepseek(ModelBuilder& builder);
void DescribeDeepseekSparse(ModelBuilder& builder);
void DescribeDeepseekV4(ModelBuilder& builder);
void DescribeGemma3(ModelBuilder& builder);
void DescribeGemma4(ModelBuilder& builder);
void DescribeGlm4Moe(ModelBuilder& builder);
void DescribeGptOss(ModelBuilder& builder);
void DescribeLlama(ModelBuilder& builder);
void DescribeLlama4(ModelBuilder& builder);
void DescribeMinimaxM2(ModelBuilder& builder);
void DescribeMistral(ModelBuilder& builder);
void DescribeMixtral(ModelBuilder& builder);
void DescribeNemotronH(ModelBuilder& builder);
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
    {"gemma3_text", DescribeGemma3, kGemma3},
    {"gemma4_text", DescribeGemma4, {.position_count = 131072, .tied = true}},
    {"glm4_moe", DescribeGlm4Moe, {131072, 0.5}},
    {"glm_moe_dsa", DescribeDeepseekSparse, {202752}},
    {"gpt_oss", DescribeGptOss, {131072}},
    {"kimi_k2", DescribeDeepseek, {4096}},
    {"llama", DescribeLlama, {2048}},
    {"llama4_text", DescribeLlama4, {131072}},
    {"minimax_m2", DescribeMinimaxM2, {196608}},
    {"mistral", DescribeMistral, {131072}},
    {"mixtral", DescribeMixtral, {131072}},
    {"nemotron_h", DescribeNemotronH, {4096}},
    {"phi3", DescribeLlama, {4096}},
    {"qwen2", DescribeQwen2, {32768}},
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

// Dense MLPs in the first layers, and AddDeepseekExperts in the rest.
void AddDeepseekMlps(ModelBuilder& builder, Precision router_precision);
void AddDeepseekExperts(ModelBuilder& builder, const Layers& layers,
                        const std::string& module, Precision router_precision);
// Experts, and a gated shared one, in the layers that the config picks.
void AddQwenMlps(ModelBuilder& builder, Precision router_precision);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_FAMILIES_FAMILIES_H_
