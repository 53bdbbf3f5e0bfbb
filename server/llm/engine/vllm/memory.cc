// How much of a GPU vLLM gives to its cache.

#include <algorithm>
#include <cmath>

#include "server/base/arithmetic.h"
#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/execution.h"
#include "server/llm/engine/overhead.h"
#include "server/llm/engine/vllm/blocks.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

// These run on transformers' own classes, which work the angles out each step.
constexpr absl::string_view kWithoutRotaryTables[] = {"llama", "phi3", "qwen2",
                                                      "qwen2_moe"};
// Measured on an H100, and taken for AMD's GPUs too.
constexpr int64_t kContextBytes = 527 * kMiB;
// From extensible_kv_cache.py.
constexpr int64_t kCudaHeadroomBytes = kGiB;
constexpr double kHeadroomShareOfActivations = 0.75;
constexpr int64_t kSmallestStepTokens = 2048;
// It stops if the cache is short. The logs put the estimate within 1.5%.
constexpr double kVllmMarginShare = 0.02;

// From get_batch_defaults.
StepLimits VllmStepLimits(const Ranks& ranks, const Settings& settings) {
  StepLimits usual = {kSmallestStepTokens, 256};
  if (ranks.MemoryBytes() >= 160 * kGiB) {
    usual = {ranks.engine.vllm.largest_step_tokens, 1024};
  } else if (ranks.MemoryBytes() >= 70 * kGiB && ranks.arch != Arch::kSm80) {
    usual = {8192, 1024};
  }
  const int64_t tokens = settings.batched_tokens.value_or(
      std::max(usual.batched_tokens, settings.sequence_count.value_or(0)));
  return {tokens, settings.sequence_count.value_or(
                      std::min(usual.sequence_count, tokens))};
}

double VllmShare(const Ranks& ranks, const Settings& settings) {
  return settings.utilization.value_or(ranks.engine.vllm.utilization);
}

// The picks of a step's tokens. On ROCm every layer keeps its own, and the
// queries have a buffer too. From mla/index_group.py.
double SparseBufferBytes(const Ranks& ranks, const Layers& held,
                         const StepLimits& limits) {
  const double tokens = Real(limits.batched_tokens);
  double shared_bytes = 0;
  double layer_bytes = 0;
  for (const Mixer& mixer : ranks.model.mixers) {
    const double layer_count = Real(CountOf(mixer.layers & held));
    if (mixer.kind == Mixer::Kind::kCompressed &&
        mixer.tokens_per_summary > 0 && !mixer.indexer && !IsNvidia(ranks)) {
      layer_bytes += layer_count * tokens * Real(mixer.latent_size) * 4;
    }
    if (mixer.kind != Mixer::Kind::kSparse) continue;
    // Pooled keys add the tokens that await their key, in a block of 128.
    const bool is_pooled = mixer.indexer && mixer.indexer->tokens_per_key > 1;
    const double pick_bytes =
        Real(mixer.span_tokens + (is_pooled ? 128 : 0)) * 4;
    shared_bytes = tokens * pick_bytes;
    if (!IsNvidia(ranks) && !is_pooled) {
      shared_bytes += tokens *
                      Real(mixer.heads.On(ranks.WaysOf(Role::kAttention))) *
                      Real(mixer.latent_size) * 2;
    }
    if (ranks.engine.vllm.keeps_layer_indices &&
        (!IsNvidia(ranks) || mixer.indexer)) {
      layer_bytes +=
          layer_count * pick_bytes *
          ((IsNvidia(ranks) && !is_pooled ? Real(limits.sequence_count)
                                          : tokens) +
           1);
    }
  }
  return shared_bytes + layer_bytes;
}

// What delta attention's kernels take as they load, for each token of a step
// and each element of a rank's heads. Both figures were read from vLLM 0.35.0's
// own tensors.
double DeltaBufferBytes(const Ranks& ranks, const StepLimits& limits) {
  const Model& model = ranks.model;
  const double each_bytes = IsNvidia(ranks)
                                ? (model.type == "kimi_linear" ? 65 : 0)
                                : (model.type == "glm5_next_text" ? 32 : 0);
  const auto delta =
      std::ranges::find(model.mixers, Mixer::Kind::kLinear, &Mixer::kind);
  if (delta == model.mixers.end()) return 0;
  return each_bytes * Real(limits.batched_tokens) *
         Real(delta->heads.On(ranks.WaysOf(Role::kAttention)) *
              delta->key_size);
}

// What one matrix gains as it is laid out for its kernel.
double RepackedBytes(const Ranks& ranks, const Matrix& matrix) {
  const Format& format = matrix.format;
  const VllmTraits& traits = ranks.engine.vllm;
  const int64_t n = matrix.n.On(ranks.WaysOf(matrix.role));
  const int64_t k = matrix.k.On(ranks.WaysOf(matrix.role));
  if (format.scaling == Scaling::kNone) {
    const bool is_split =
        traits.splits_routers && ranks.arch == Arch::kGfx950 &&
        matrix.role == Role::kRouter && format.weight == StoredType::kFp32;
    return is_split ? 3 * 2 * Real(n * k) : 0;
  }
  // Latent attention decodes with a 16-bit copy.
  const double bytes = (matrix.absorbed_key_rows > 0 ? 2 * Real(n * k) : 0) +
                       MarlinScaleBytes(ranks, matrix, n, k);
  if (format == Mxfp4(StoredType::kFp8) && IsRouted(matrix.role) &&
      ExecutionOf(ranks, matrix) == Execution::kNative)
    return Real(n * k) /
           kMxBlock;  // aiter's shuffled scales, beside the first.
  // Two unused int32 orders of each expert's inputs, which only Marlin frees.
  if (traits.reorders_groups && !IsNvidia(ranks) && IsRouted(matrix.role) &&
      IsPacked(format) && ranks.model.checkpoint.method == "compressed-tensors")
    return 2 * 4 * Real(k);
  if (ranks.arch != Arch::kSm90) return bytes;
  // A packed copy stays, for steps of a few tokens.
  if (ExecutionOf(ranks, matrix) == Execution::kWidened) return Real(n * k);
  if (!IsRouted(matrix.role) && format.zero_points && format.block_k > 0) {
    // Machete keeps zero points in 16 bits.
    return bytes + (16.0 - Bits(format.weight)) / 8 * Real(n * k) /
                       Real(format.block_k);
  }
  if (RunsOnOpenAiKernel(ranks, format) && IsRouted(matrix.role)) {
    return HopperMxfp4Bytes(n, k, traits.frees_mxfp4_scales);
  }
  return bytes;
}

int64_t VllmBufferBytes(const Ranks& ranks, const Stage& stage,
                        const StepLimits& limits) {
  const Model& model = ranks.model;
  if (model.description) return model.built_buffer_bytes;
  const Layers held = stage.HeldLayers();
  double bytes = SparseBufferBytes(ranks, held, limits) +
                 DeltaBufferBytes(ranks, limits) +
                 SumOverMatrices(ranks, held, RepackedBytes);
  if (!(ranks.engine.vllm.runs_on_transformers &&
        ModelTypes{kWithoutRotaryTables}.Has(model))) {
    const int64_t element_bytes =
        HasMixer(model, Mixer::Kind::kCompressed) ? 4 : 2;
    for (const auto& [row_count, size] : model.rotary_tables) {
      bytes += Real(row_count * size * element_bytes);
    }
  }
  if (model.tower) {
    bytes += Real(model.tower->tapped_layer_count * limits.batched_tokens *
                  model.hidden_size * 2);
  }
  return WholeBytes(bytes);
}

// What measure_kv_cache_bytes leaves free, beyond what lies outside the share.
int64_t HeadroomBytes(const Ranks& ranks, const Settings& settings,
                      const Overhead& overhead) {
  const VllmTraits& traits = ranks.engine.vllm;
  if (!traits.measures_cache) return 0;
  const double free_bytes = std::max(
      Real(IsNvidia(ranks) ? kCudaHeadroomBytes : traits.rocm_headroom_bytes),
      kHeadroomShareOfActivations * Real(overhead.activation_bytes));
  const double outside_bytes =
      (1 - VllmShare(ranks, settings)) * Real(ranks.MemoryBytes());
  return WholeBytes(std::max(kContextBytes + free_bytes - outside_bytes, 0.0));
}

// Public logs from Radeons, all of releases that kept no headroom, have it all
// in the cache at the shares that their users give.
bool IsHeadroomInDoubt(const Ranks& ranks, const Settings& settings) {
  return InfoOf(ranks.arch).is_rdna && settings.utilization.value_or(1) < 1;
}

Overhead VllmReserve(const Ranks& ranks, const Settings& settings,
                     const Overhead& overhead) {
  Overhead reserve = overhead;
  if (!IsHeadroomInDoubt(ranks, settings)) {
    reserve.headroom_bytes = HeadroomBytes(ranks, settings, overhead);
  }
  return reserve;
}

int64_t VllmDoubtfulBytes(const Ranks& ranks, const Settings& settings,
                          const Overhead& overhead) {
  return IsHeadroomInDoubt(ranks, settings)
             ? HeadroomBytes(ranks, settings, overhead)
             : 0;
}

Settings VllmFrugalSettings(const Ranks& ranks, Settings settings) {
  // The experts' workspace is sized for the tokens of all the groups together.
  const int64_t group_count =
      ranks.model.routing.expert_count > 0 ? ranks.GatheredGroupCount() : 1;
  const StepLimits usual = VllmStepLimits(ranks, settings);
  const int64_t tokens = std::max({usual.batched_tokens / group_count,
                                   usual.sequence_count, kSmallestStepTokens});
  if (!settings.batched_tokens && tokens < usual.batched_tokens)
    settings.batched_tokens = tokens;
  if (settings.utilization || ranks.engine.vllm.measures_cache) return settings;
  // Leaves the headroom that later releases do.
  const double free_bytes =
      Real(kContextBytes +
           std::max(kCudaHeadroomBytes,
                    EstimateOverhead(ranks, settings).activation_bytes));
  const double share =
      std::floor(100 * (1 - free_bytes / Real(ranks.MemoryBytes()))) / 100;
  if (share > ranks.engine.vllm.utilization) settings.utilization = share;
  return settings;
}

CacheFormat VllmCacheFormat(const Ranks& ranks) {
  return {.fp8 = ranks.deployment.fp8_cache.value_or(
              ranks.model.checkpoint.prefers_fp8_cache),
          .scaled_latents = IsNvidia(ranks),
          .fp4_index = ranks.arch == Arch::kGfx950 && ranks.aiter &&
                       ranks.engine.vllm.indexes_on_gfx950 &&
                       !SharesSummaries(ranks.model) &&
                       HasMixer(ranks.model, Mixer::Kind::kCompressed)};
}

}  // namespace

void AddVllmMemoryRules(EngineRules& rules) {
  rules.memory = {.step_limits = VllmStepLimits,
                  .share = VllmShare,
                  .buffer_bytes = VllmBufferBytes,
                  .reserve = VllmReserve,
                  .doubtful_bytes = VllmDoubtfulBytes,
                  .frugal_settings = VllmFrugalSettings,
                  .least_margin_share = kVllmMarginShare,
                  .cache_format = VllmCacheFormat,
                  .new_cache_planner = NewBlockPlanner};
}

}  // namespace tileplan::llm
