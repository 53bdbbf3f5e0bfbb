#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

constexpr absl::string_view kNeverSplitAttention[] = {
    "gemma3_text", "gemma4_text", "llama", "mistral", "mixtral", "phi3"};

EngineRules Sglang1p0() {
  EngineRules rules = CommonRules();
  rules.engine = Engine::kSglang;
  rules.name = "SGLang";
  rules.package = "sglang";
  rules.release = "1.0.1";
  rules.assumption =
      "SGLang's rules come from its source. Only vLLM's were checked against "
      "models that the engine built.";
  rules.layout.never_split_attention = {kNeverSplitAttention};

  rules.launch.command = "sglang serve --model-path";
  rules.launch.add_flags = AddSglangFlags;
  rules.launch.partition_variable = "SGLANG_PP_LAYER_PARTITION";
  rules.folder = {.variable = "SGLANG_MOE_CONFIG_DIR",
                  .has_subfolders = true,
                  .hides_own_files = true};
  return rules;
}

}  // namespace

const EngineRules& Sglang() {
  static const EngineRules kRules = Sglang1p0();
  return kRules;
}

}  // namespace tileplan::llm
