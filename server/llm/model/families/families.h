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
inline constexpr Defaults kGemma3 = {.layer_count = 26,
                                     .hidden_size = 2304,
                                     .head_count = 8,
                                     .kv_head_count = 4,
                                     .head_size = 256,
                                     .mlp_width = 9216,
                                     .vocab_size = 262208,
                                     .tied = true};

inline constexpr Family kFamilies[] = {
    {"deepseek_v2", DescribeDeepseek},
    {"deepseek_v3", DescribeDeepseek},
    {"deepseek_v32", DescribeDeepseekSparse},
    {"deepseek_v4", DescribeDeepseekV4},
    {"gemma3_text", DescribeGemma3, kGemma3},
    {"gemma4_text", DescribeGemma4, {.tied = true}},
    {"glm4_moe", DescribeGlm4Moe},
    {"glm_moe_dsa", DescribeDeepseekSparse},
    {"gpt_oss", DescribeGptOss},
    {"kimi_k2", DescribeDeepseek},
    {"llama", DescribeLlama},
    {"llama4_text", DescribeLlama4},
    {"minimax_m2", DescribeMinimaxM2},
    {"mistral", DescribeMistral},
    {"mixtral", DescribeMixtral},
    {"nemotron_h", DescribeNemotronH},
    {"phi3", DescribeLlama},
    {"qwen2", DescribeQwen2},
    {"qwen2_moe", DescribeQwen2Moe},
    {"qwen3", DescribeQwen3},
    {"qwen3_5_moe_text", DescribeQwen3Next},
    {"qwen3_5_text", DescribeQwen35},
    {"qwen3_moe", DescribeQwen3Moe},
    {"qwen3_next", DescribeQwen3Next},
    {"qwen3_vl_moe_text", DescribeQwen3Moe},
    {"qwen3_vl_text", DescribeQwen3},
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
