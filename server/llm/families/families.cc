#include "server/llm/families/families.h"

namespace tileplan::llm {
namespace {

// Of transformers' Gemma3TextConfig. Published files rely on them.
constexpr Defaults kGemma3 = {.layer_count = 26,
                              .hidden_size = 2304,
                              .head_count = 8,
                              .kv_head_count = 4,
                              .head_size = 256,
                              .mlp_width = 9216,
                              .vocab_size = 262208,
                              .tied = true};

constexpr Family kFamilies[] = {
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
    {"mistral", DescribeLlama},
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

}  // namespace

std::span<const Family> Families() { return kFamilies; }

}  // namespace tileplan::llm
