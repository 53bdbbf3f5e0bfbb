// The model types that tileplan knows. Any other is refused: many have the
// usual keys and other layers, so a guess would be plausible and wrong.

#ifndef TILEPLAN_SERVER_LLM_FAMILIES_FAMILIES_H_
#define TILEPLAN_SERVER_LLM_FAMILIES_FAMILIES_H_

#include <span>

#include "absl/strings/string_view.h"
#include "server/llm/builder.h"

namespace tileplan::llm {

struct Family {
  absl::string_view type;  // The language model's `model_type`.
  void (*describe)(ModelBuilder&);
  Defaults defaults;
};

std::span<const Family> Families();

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
void DescribeMixtral(ModelBuilder& builder);
void DescribeNemotronH(ModelBuilder& builder);
void DescribeQwen2(ModelBuilder& builder);
void DescribeQwen2Moe(ModelBuilder& builder);
void DescribeQwen3(ModelBuilder& builder);
void DescribeQwen3Moe(ModelBuilder& builder);
void DescribeQwen3Next(ModelBuilder& builder);
void DescribeQwen35(ModelBuilder& builder);

// Parts that one family lends to others.

// Dense MLPs in the first layers, and AddDeepseekExperts in the rest.
void AddDeepseekMlps(ModelBuilder& builder, Precision router_precision);
void AddDeepseekExperts(ModelBuilder& builder, const Layers& layers,
                        const std::string& module, Precision router_precision);
// Experts, and a gated shared one, in the layers that the config picks.
void AddQwenMlps(ModelBuilder& builder, Precision router_precision);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_FAMILIES_FAMILIES_H_
