#include <array>

#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

constexpr absl::string_view kNeverSplitAttention[] = {
    "gemma3_text", "gemma4_text", "llama", "mistral", "mixtral", "phi3"};
constexpr absl::string_view kWideExperts[] = {
    "deepseek_v2", "deepseek_v3", "deepseek_v32", "glm4_moe",
    "glm_moe_dsa", "kimi_k2",     "qwen3_moe"};

constexpr absl::string_view kSglangEmbeddingEverywhere[] = {"minimax_m2"};
constexpr absl::string_view kSglangHeadEverywhere[] = {
    "glm4_moe", "gpt_oss", "llama",     "mistral",
    "mixtral",  "phi3",    "qwen2_moe", "qwen3_moe"};
constexpr absl::string_view kWholeEmbedding[] = {"gemma3_text", "gemma4_text"};
constexpr absl::string_view kWholeEmbeddingInGroups[] = {
    "deepseek_v4", "qwen3_5_moe_text", "qwen3_5_text"};
constexpr absl::string_view kSglangAlwaysCutTower[] = {"gemma3_text",
                                                       "gemma4_text"};
constexpr absl::string_view kWholeTower[] = {"deepseek_v41_text", "kimi_k2",
                                             "kimi_linear"};
constexpr absl::string_view kNoTower[] = {"llama4_text"};
constexpr absl::string_view kTowerEverywhere[] = {
    "kimi_k2",      "kimi_linear",       "mistral",      "qwen3_5_moe_text",
    "qwen3_5_text", "qwen3_vl_moe_text", "qwen3_vl_text"};

constexpr absl::string_view kUnknownTo0p5[] = {
    "deepseek_v41_text", "glm5_next_text", "kimi_linear", "minimax_m3_vl",
    "muse_glimmer_text"};

// From handle_gpu_memory_settings.
constexpr SglangTraits::MemoryClass kFiveMemoryClasses[] = {
    {20, 2048, 8, 8},
    {35, 2048, 80, 24},
    {60, 4096, 160, 32},
    {160, 8192, 512, 256},
    {INT32_MAX, 16384, 512, 512}};
constexpr SglangTraits::MemoryClass kFourMemoryClasses[] = {
    {20, 2048, 8, 8},
    {60, 4096, 160, 128},
    {160, 8192, 512, 256},
    {INT32_MAX, 16384, 512, 512}};

EngineRules Sglang0p5p14() {
  EngineRules rules = CommonRules();
  rules.engine = Engine::kSglang;
  rules.name = "SGLang";
  rules.package = "sglang";
  rules.baseline = Baseline::kSglang;
  rules.release = "0.5.14";
  AddSglangBackendRules(rules);
  AddSglangLaunchRules(rules);
  AddSglangMemoryRules(rules);
  AddSglangServingRules(rules);
  AddSglangSupportRules(rules);
  rules.layout.reads_descriptions = {
      "is of what vLLM builds, so the engine must be vLLM"};
  rules.layout.leaves_towers_out = {"is only for vLLM"};
  rules.layout.never_split_attention = {kNeverSplitAttention};
  rules.layout.always_cut_tower = {kSglangAlwaysCutTower};
  rules.layout.wide_experts = {kWideExperts};
  rules.holdings = {.embedding_on_every_stage = {kSglangEmbeddingEverywhere},
                    .head_on_every_stage = {kSglangHeadEverywhere},
                    .whole_embedding = {kWholeEmbedding},
                    .whole_embedding_in_groups = {kWholeEmbeddingInGroups},
                    .whole_tower = {kWholeTower},
                    .no_tower = {kNoTower},
                    .tower_on_every_stage = {kTowerEverywhere},
                    .holds_tables = true};
  rules.support.unknown_types = {kUnknownTo0p5};
  rules.folder = {.variable = "SGLANG_MOE_CONFIG_DIR",
                  .has_subfolders = true,
                  .hides_own_files = true,
                  .side_effect =
                      "replaces SGLang's own folder, so any other model in "
                      "that process loses its files."};
  rules.cuda.gptq_method = "gptq_marlin";
  rules.sglang = {.memory_classes = kFiveMemoryClasses};
  return rules;
}

EngineRules Sglang1p0() {
  EngineRules rules = Sglang0p5p14();
  rules.release = "1.0.1";
  rules.support.unknown_types = {};
  rules.weights.shrinks_blocks = true;
  rules.sglang = {.memory_classes = kFourMemoryClasses,
                  .benchmark_module = "sglang.benchmark.server_traffic",
                  .sizes_attention_dp = true,
                  .honors_fraction = true,
                  .reserves_for_deepep = true,
                  .captures_more_prefills = true,
                  .overlaps_states_on_rocm = true,
                  .shares_indices = true,
                  .knows_fbgemm = false,
                  .has_marlin_mxfp4 = true,
                  .suits_deepseek_v4 = true};
  return rules;
}

}  // namespace

std::span<const EngineRules> SglangReleases() {
  static const std::array kReleases = {Sglang0p5p14(), Sglang1p0()};
  return kReleases;
}

const EngineRules& Sglang() { return SglangReleases()[1]; }

}  // namespace tileplan::llm
