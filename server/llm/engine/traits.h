// What differs between releases of one engine, in that engine's own terms. Only
// its folder reads these. The defaults are those of the oldest release.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_TRAITS_H_
#define TILEPLAN_SERVER_LLM_ENGINE_TRAITS_H_

#include <cstdint>
#include <span>

#include "absl/strings/string_view.h"

namespace tileplan::llm {

struct VllmTraits {
  double utilization = 0.92;
  // It sizes the cache again after warm-up, and leaves some memory free.
  bool measures_cache = false;
  int64_t rocm_headroom_bytes = 0;
  int64_t block_tokens = 16;
  int64_t largest_step_tokens = 8192;  // On the largest GPUs.
  bool overlaps_steps = false;         // Windows then keep more tokens.
  bool caches_state_prefixes = false;  // A sequence then takes more blocks.
  bool indexes_on_gfx950 = false;      // Without aiter.
  bool keeps_layer_indices = false;    // Of sparse attention, for each layer.
  bool runs_on_transformers = false;   // Llama and its like.
  bool needs_fp8_cache_named = true;   // For DeepSeek-V4.
  bool reorders_groups = true;         // GPTQ's `desc_act`.
  bool prefers_flashinfer = false;     // For 16-bit experts on sm90.
  bool pads_silu_to_128 = false;       // MXFP4 experts on ROCm.
  bool frees_mxfp4_scales = false;     // Once it has laid them out for sm90.
  bool splits_routers = false;  // On gfx950, float32 into three bf16 copies.
};

struct SglangTraits {
  // The defaults for GPUs with less memory than `below_gib`.
  struct MemoryClass {
    int64_t below_gib = 0;
    int64_t chunk_tokens = 0;
    int64_t graph_sequences = 0;
    int64_t graph_sequences_below_tp4 = 0;
  };

  std::span<const MemoryClass> memory_classes;
  absl::string_view benchmark_module = "sglang.bench_serving";
  bool sizes_attention_dp = false;  // By a flag of its own.
  bool honors_fraction = false;     // If asked, it does not lower it for aiter.
  bool reserves_for_deepep = false;
  // With attention's groups, and with a vision tower in use.
  bool captures_more_prefills = false;
  bool overlaps_states_on_rocm = false;  // Else its scheduler must not overlap.
  bool shares_indices = false;  // Else every sparse layer has a cache for one.
  bool knows_fbgemm = true;
  // For gpt-oss on sm90. Else OpenAI's Triton kernel, which takes no EP.
  bool has_marlin_mxfp4 = false;
  // For DeepSeek-V4. Else its rings of sums grow with the window's pool, its
  // wo_a is widened, and on NVIDIA it must be told its experts' kernel.
  bool suits_deepseek_v4 = false;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_TRAITS_H_
