// How much of a GPU SGLang gives to its pools.

#include <algorithm>
#include <cmath>

#include "server/base/arithmetic.h"
#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/overhead.h"
#include "server/llm/engine/sglang/pools.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {
namespace {

// It builds these models' towers, but takes no images unless it is asked to.
constexpr absl::string_view kImagesOff[] = {"gemma3_text", "llama4_text"};
constexpr int64_t kImageCacheBytes = 100 * kMiB;  // SGLANG_VLM_CACHE_SIZE_MB.
// aiter's attention takes the rest, for a workspace that grows with the length.
constexpr double kAiterFactor = 0.85;
constexpr int64_t kAiterFactorFromTokens = 8193;
// Taken before it looks at what is free. Set to suit its one public log.
constexpr int64_t kStartupBytes = 307 * kMiB;
// It starts even if the cache is short. Its log puts the estimate within 0.4%.
constexpr double kSglangMarginShare = 0.005;
// For when its defaults fail. These are our own choice, near what people use.
constexpr double kMostRaisedShare = 0.9;
constexpr int64_t kFrugalGroupSequences = 128;
constexpr double kOverheadSafetyFactor = 1.25;

bool TakesImages(const Model& model) {
  return model.tower && !ModelTypes{kImagesOff}.Has(model);
}

// The sequences are those of its largest graph.
StepLimits SglangStepLimits(const Ranks& ranks, const Settings& settings) {
  const auto classes = ranks.engine.sglang.memory_classes;
  const auto& usual = *std::ranges::find_if(classes, [&](const auto& each) {
    return ranks.MemoryBytes() < each.below_gib * kGiB;
  });
  return {settings.batched_tokens.value_or(
              CeilDiv(usual.chunk_tokens, ranks.layout.AttentionGroupCount())),
          settings.sequence_count.value_or(ranks.layout.tensor_parallel < 4
                                               ? usual.graph_sequences_below_tp4
                                               : usual.graph_sequences)};
}

// From generate_prefill_cuda_graph_batch_sizes.
int64_t PrefillGraphCount(int64_t most_tokens) {
  constexpr struct {
    int64_t last, step;
  } kRuns[] = {{32, 4},    {256, 16},   {512, 32},
               {1024, 64}, {4096, 256}, {INT64_MAX, 512}};
  int64_t count = 0;
  int64_t done = 0;
  for (const auto& [last, step] : kRuns) {
    count += std::max<int64_t>(std::min(last, most_tokens) - done, 0) / step;
    done = last;
  }
  return count;
}

// What data-parallel attention and DeepEP add to the graphs.
double GroupGraphMib(const Ranks& ranks, const StepLimits& limits) {
  const int64_t group_count = ranks.layout.AttentionGroupCount();
  if (group_count == 1) return 0;
  return Real(limits.sequence_count * group_count) *
         (limits.sequence_count > 300 ? 4.5 : 3);
}

double LeastOutsideMib(const Ranks& ranks) {
  return ranks.MemoryBytes() > 60 * kGiB ? 10240 : 0;
}

double DeepEpMib(const Ranks& ranks) {
  return ranks.has_wide_experts && IsNvidia(ranks) &&
                 ranks.engine.sglang.reserves_for_deepep
             ? 2048
             : 0;
}

bool CapturesPrefills(const Ranks& ranks) {
  const Model& model = ranks.model;
  if (!IsNvidia(ranks) || ranks.layout.pipeline_parallel > 1 ||
      HasMixer(model, Mixer::Kind::kCompressed))
    return false;
  if (ranks.engine.sglang.captures_more_prefills)
    return !(model.type == "mistral" && model.tower);
  return ranks.layout.AttentionGroupCount() == 1 && !TakesImages(model);
}

// What it leaves for activations and graphs, from handle_mem_fraction_static.
double OutsideMib(const Ranks& ranks, const StepLimits& limits) {
  const Layout& layout = ranks.layout;
  const Model& model = ranks.model;
  double mib =
      512 +
      1.5 * Real(std::max<int64_t>(
                limits.batched_tokens * layout.AttentionGroupCount(), 2048)) +
      Real(128 * layout.tensor_parallel * layout.pipeline_parallel +
           2 * limits.sequence_count) +
      GroupGraphMib(ranks, limits);
  if (CapturesPrefills(ranks)) {
    mib += (HasLatents(model)
                ? 1536
                : Real(8 * PrefillGraphCount(limits.batched_tokens))) +
           DeepEpMib(ranks) / 2;
  }
  return std::max(mib, LeastOutsideMib(ranks)) + DeepEpMib(ranks);
}

// From adjust_mem_fraction_for_vlm, which compares the tower with a ViT-L. It
// does not find the depth of Qwen's.
double TowerFactor(const Model& model) {
  // It finds no tower in the first's config, and no sizes in the second's.
  if (!model.tower || !TakesImages(model) || SharesSummaries(model)) return 1;
  if (model.type == "minimax_m3_vl") return 0.95;
  const double depth =
      model.type.starts_with("qwen") ? 1 : Real(model.tower->layer_count) / 24;
  const double size =
      depth * std::pow(Real(model.tower->hidden_size) / 1024, 2);
  return 0.95 * std::clamp(1 - 0.1 * (size - 1), 0.8, 1.05);
}

double AiterFactor(const Ranks& ranks, const Settings& settings) {
  return AttendsWithAiter(ranks) &&
                 settings.sequence_tokens >= kAiterFactorFromTokens &&
                 !settings.utilization_is_exact
             ? kAiterFactor
             : 1;
}

double SglangShare(const Ranks& ranks, const Settings& settings) {
  if (settings.utilization)
    return *settings.utilization * AiterFactor(ranks, settings);
  const double outside = OutsideMib(ranks, SglangStepLimits(ranks, settings)) *
                         kMiB / Real(ranks.MemoryBytes());
  return std::max(std::round(1000 * (1 - outside)) / 1000, 0.0) *
         TowerFactor(ranks.model) * AiterFactor(ranks, settings);
}

int64_t SglangImageCacheBytes(const Model& model) {
  return TakesImages(model) ? kImageCacheBytes : 0;
}

// In float32, with room to spare. DeepSeek-V4 has complex ones too, and on ROCm
// those of 16 bits in every layer in place of the first.
double RotaryBytes(const Ranks& ranks, const Stage& stage) {
  constexpr int64_t kSpareRows = 256;
  const bool is_compressed = HasMixer(ranks.model, Mixer::Kind::kCompressed);
  double bytes = 0;
  const Model& model = ranks.model;
  for (auto [row_count, size] : model.rotary_tables) {
    if (model.type == "gemma3_text")
      row_count = model.positions.count;  // Never scaled.
    bytes += Real((row_count + kSpareRows) * size * 4);
    if (is_compressed) {
      bytes += Real(row_count * size) *
               (IsNvidia(ranks) ? 4 : Real(stage.layer_count));
    }
  }
  // Qwen's towers have one too, over half of a head.
  if (model.tower && model.type.starts_with("qwen")) {
    const int64_t head_size =
        model.tower->hidden_size /
        model.tower->head_count.value_or(model.tower->hidden_size);
    bytes += Real((model.positions.count + kSpareRows) * head_size * 2);
  }
  return bytes;
}

// What one matrix gains as it is laid out for its kernel.
double SglangRepackedBytes(const Ranks& ranks, const Matrix& matrix) {
  const int64_t n = matrix.n.On(ranks.WaysOf(matrix.role));
  const int64_t k = matrix.k.On(ranks.WaysOf(matrix.role));
  // Their blocks are too small for its kernels, so it keeps a 16-bit copy too.
  if (matrix.format.weight == StoredType::kMxfp8 &&
      SharesSummaries(ranks.model) && ranks.arch == Arch::kGfx942 &&
      matrix.name != "wo_a")
    return 2 * Real(n * k);
  if (matrix.absorbed_key_rows == 0) {
    if (!IsRouted(matrix.role)) return MarlinScaleBytes(ranks, matrix, n, k);
    if (ranks.model.type == "kimi_linear" && IsNvidia(ranks))
      return 2 * Real(n);  // Marlin's biases.
    const bool is_triton =
        ranks.arch == Arch::kSm90 && matrix.bias &&
        !ranks.engine.sglang.has_marlin_mxfp4 &&
        ranks.engine.weights.loaded_format(ranks, matrix).weight ==
            StoredType::kMxfp4;
    return is_triton ? HopperMxfp4Bytes(n, k, /*frees_scales=*/false) : 0;
  }
  // Latent attention decodes with a rearranged copy, which stays FP8 on ROCm.
  return Real(n * k) *
         (!IsNvidia(ranks) && matrix.format.weight == StoredType::kFp8 ? 1 : 2);
}

int64_t SglangBufferBytes(const Ranks& ranks, const Stage& stage,
                          const StepLimits& /*limits*/) {
  // For each layer and expert, a list of the places that it could be moved to.
  const int64_t expert_count = ranks.model.routing.expert_count;
  return WholeBytes(
      Real(ranks.model.layer_count * expert_count * expert_count * 8) +
      RotaryBytes(ranks, stage) +
      SumOverMatrices(ranks, stage.HeldLayers(), SglangRepackedBytes));
}

// Its share is of what is free once it has started. Activations and graphs lie
// outside that.
Overhead SglangReserve(const Ranks& ranks, const Settings& settings,
                       const Overhead& overhead) {
  return {.library_bytes =
              WholeBytes(SglangShare(ranks, settings) *
                         Real(overhead.library_bytes + kStartupBytes))};
}

// Its default leaves far more outside than most models need, and with many
// attention groups more than the weights can spare.
Settings SglangFrugalSettings(const Ranks& ranks, Settings settings) {
  if (settings.utilization) return settings;
  if (ranks.layout.AttentionGroupCount() > 1 && !settings.sequence_count) {
    settings.sequence_count =
        std::min(kFrugalGroupSequences,
                 SglangStepLimits(ranks, settings).sequence_count);
  }
  const double needed_mib =
      kOverheadSafetyFactor * Real(EstimateOverhead(ranks, settings).Total()) /
          kMiB +
      GroupGraphMib(ranks, SglangStepLimits(ranks, settings)) +
      DeepEpMib(ranks);
  const double outside = std::max(needed_mib, LeastOutsideMib(ranks)) * kMiB /
                         Real(ranks.MemoryBytes());
  Settings raised = settings;
  raised.utilization =
      std::min(std::floor(100 * (1 - outside)) / 100, kMostRaisedShare);
  raised.utilization_is_exact =
      ranks.engine.sglang.honors_fraction && AiterFactor(ranks, settings) < 1;
  return SglangShare(ranks, raised) > SglangShare(ranks, settings) ? raised
                                                                   : settings;
}

CacheFormat SglangCacheFormat(const Ranks& ranks) {
  return {.fp8 = ranks.deployment.fp8_cache.value_or(
              ranks.model.checkpoint.prefers_fp8_cache ||
              HasFp8CacheUnasked(ranks)),
          .scaled_latents = IsNvidia(ranks),
          .fp4_index = SharesSummaries(ranks.model),
          .fp8_plain_index = ranks.arch == Arch::kGfx950,
          .least_state_element_bytes = 4};
}

}  // namespace

// It reads ModelOpt's own file too. The rest is from
// _dsa_kv_cache_dtype_default.
bool HasFp8CacheUnasked(const Ranks& ranks) {
  return ranks.model.checkpoint.own_file_has_fp8_cache ||
         (ranks.aiter && ranks.arch == Arch::kGfx950 &&
          HasMixer(ranks.model, Mixer::Kind::kSparse));
}

void AddSglangMemoryRules(EngineRules& rules) {
  rules.memory = {.step_limits = SglangStepLimits,
                  .share = SglangShare,
                  .image_cache_bytes = SglangImageCacheBytes,
                  .buffer_bytes = SglangBufferBytes,
                  .reserve = SglangReserve,
                  .frugal_settings = SglangFrugalSettings,
                  .least_margin_share = kSglangMarginShare,
                  .cache_format = SglangCacheFormat,
                  .new_cache_planner = NewPoolPlanner};
}

}  // namespace tileplan::llm
