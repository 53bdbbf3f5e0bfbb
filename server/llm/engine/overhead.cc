#include "server/llm/engine/overhead.h"

#include <algorithm>

#include "server/base/arithmetic.h"
#include "server/llm/engine/common_rules.h"

namespace tileplan::llm {
namespace {

constexpr double k16BitBytes = 2;
// These four were set to suit the logs.
constexpr double kBytesPerLogit = 14;  // Several copies, in 32 bits.
constexpr double kGraphBytes = 0.3 * kGiB;
constexpr double kGraphBytesPerLayer = 0.018 * kGiB;
constexpr double kTowerBytes = 0.3 * kGiB;  // Its trial step, and its cache.
// VLLM_SPARSE_INDEXER_MAX_LOGITS_MB, and get_max_prefill_buffer_size.
constexpr double kPrefillScoreBytes = 512 * kMiB;
constexpr double kIndexedSequences = 40;

// Every rank samples from the whole vocabulary.
double SamplerBytes(const Model& model, const StepLimits& limits) {
  return kBytesPerLogit * Real(limits.sequence_count) * Real(model.vocab_size) +
         k16BitBytes * Real(limits.batched_tokens) * Real(model.hidden_size);
}

// The widest dense MLP's gate, up and product, and four hidden states.
double LayerBytes(const Ranks& ranks, const StepLimits& limits) {
  int64_t width = 0;
  for (const Matrix& matrix : ranks.model.matrices) {
    if (matrix.role != Role::kMlp || matrix.Cut() != Split::kRow) continue;
    width = std::max(width, matrix.k.On(ranks.WaysOf(Role::kMlp)));
  }
  return k16BitBytes * Real(limits.batched_tokens) *
         Real(3 * width + 4 * ranks.model.hidden_size);
}

// Two workspaces, each with a row for every visit of a token to an expert.
double ExpertBytes(const Ranks& ranks, const StepLimits& limits) {
  const Model& model = ranks.model;
  const auto down =
      std::ranges::find(model.matrices, Role::kExpertDown, &Matrix::role);
  if (down == model.matrices.end()) return 0;
  const int64_t input_size = down->n.On(1);
  const int64_t width = down->k.On(ranks.WaysOf(Role::kExpertDown));
  const int64_t row_size =
      std::max(width * (model.routing.gated ? 2 : 1), input_size) +
      std::max(width, input_size);
  return k16BitBytes *
         Real(limits.batched_tokens * ranks.GatheredGroupCount()) *
         Real(model.routing.experts_per_token) * Real(row_size);
}

// The keys that a prefill gathers, and a float32 score for each key of each
// sequence in decode.
double IndexerBytes(const Model& model, const StepLimits& limits,
                    int64_t sequence_tokens) {
  const auto mixer = std::ranges::find_if(
      model.mixers, [](const Mixer& each) { return each.indexer.has_value(); });
  if (mixer == model.mixers.end()) return 0;
  const double key_count =
      Real(sequence_tokens) /
      Real(std::max(mixer->tokens_per_summary,
                    mixer->indexer.value_or(Mixer::Indexer()).tokens_per_key));
  return kIndexedSequences * Real(sequence_tokens) *
             Real(CacheOf(*mixer, 1, {}).index_bytes) +
         4 * Real(limits.sequence_count) * key_count + kPrefillScoreBytes;
}

}  // namespace

Overhead EstimateOverhead(const Ranks& ranks, const Settings& settings) {
  const Model& model = ranks.model;
  const Layout& layout = ranks.layout;
  const StepLimits limits = ranks.engine.memory.step_limits(ranks, settings);
  const bool communicates =
      layout.tensor_parallel * layout.pipeline_parallel > 1 ||
      (model.routing.expert_count > 0 && ranks.expert_rank_count > 1);
  const int64_t layer_count =
      layout.layer_partition.empty()
          ? CeilDiv(model.layer_count, layout.pipeline_parallel)
          : std::ranges::max(layout.layer_partition);
  return {.library_bytes = ranks.deployment.Platform().library_bytes(
              ranks.arch, communicates),
          .activation_bytes = WholeBytes(
              std::max(SamplerBytes(model, limits), LayerBytes(ranks, limits)) +
              (model.tower ? kTowerBytes : 0)),
          .workspace_bytes =
              WholeBytes(ExpertBytes(ranks, limits) +
                         IndexerBytes(model, limits, settings.sequence_tokens)),
          .graph_bytes = WholeBytes(kGraphBytes +
                                    kGraphBytesPerLayer * Real(layer_count))};
}

}  // namespace tileplan::llm
