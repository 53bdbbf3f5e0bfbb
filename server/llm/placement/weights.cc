#include "server/llm/placement/weights.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/llm/engine/execution.h"

namespace tileplan::llm {
namespace {

void RefineBlocks(const WeightRules& rules, int64_t width, int64_t input_size,
                  Weight& weight) {
  Format& format = weight.format;
  if (format.block_k == 0 || IsMicroscaled(format)) return;
  const int64_t block = ExpertBlockInUse(format, width, input_size);
  if (format.scaling == Scaling::kGroup) {
    format.block_k = block;
    return;
  }
  weight.refined_blocks = block < std::min(format.block_n, format.block_k);
  if (!weight.refined_blocks) return;
  const bool is_up = weight.role == Role::kExpertUp;
  if (rules.shrinks_both_block_sides || is_up) format.block_n = block;
  if (rules.shrinks_both_block_sides || !is_up) format.block_k = block;
}

Backend BackendOf(const Ranks& ranks, const Weight& experts) {
  return ranks.deployment.Platform().expert_backend(ranks, {experts.format});
}

bool RunsOnAiter(const Ranks& ranks, const Weight& experts) {
  return BackendOf(ranks, experts) == Backend::kAiterMoe;
}

std::pair<Padding::Kind, const char*> CauseOfPadding(const Ranks& ranks,
                                                     const Weight& weight) {
  using enum Padding::Kind;
  if (!IsRouted(weight.role)) return {kVocabulary, "the vocabulary"};
  if (Stores(ranks.model, StoredType::kMxfp4))
    return {kMxfp4Experts, "MXFP4 kernels"};
  if (ranks.model.routing.least_cut_width > 1)
    return {kOtherExperts, "this model's kernels"};
  if (IsMicroscaled(weight.format) && weight.execution != Execution::kNative)
    return {kOtherExperts, "its groups of scales"};
  if (RunsOnAiter(ranks, weight)) return {kAiterExperts, "aiter's tiles"};
  return {kFlashInferExperts, "FlashInfer's tiles"};
}

void ShapeExperts(const Ranks& ranks, Weight& weight) {
  const bool is_up = weight.role == Role::kExpertUp;
  const int64_t halves = is_up && ranks.model.routing.gated ? 2 : 1;
  int64_t& stacked = is_up ? weight.n : weight.k;
  int64_t& input_size = is_up ? weight.k : weight.n;
  int64_t width = stacked / halves;
  const WeightRules& rules = ranks.engine.weights;
  RefineBlocks(rules, width, input_size, weight);
  if (rules.pads_narrow_experts && ranks.expert_part_count == 1)
    width = std::max(width, ranks.model.routing.least_cut_width);
  if (IsMicroscaled(weight.format)) {
    const std::optional<int64_t> given = ranks.deployment.mxfp4_alignment;
    const ExpertMultiples multiples =
        given && weight.format.weight == StoredType::kMxfp4
            ? ExpertMultiples{*given, *given}
            : rules.mx_multiples(ranks, weight.format);
    width = RoundUp(width, multiples.width);
    input_size = RoundUp(input_size, multiples.input);
  } else if (weight.format.scaling == Scaling::kNone) {
    width = RoundUp(width, rules.plain_width_multiple(
                               ranks, BackendOf(ranks, weight), width));
  }
  stacked = width * halves;
}

Weight Shard(const Matrix& matrix, const Ranks& ranks) {
  const int64_t ways = ranks.WaysOf(matrix.role);
  const int64_t n = matrix.n.On(ways);
  const int64_t k = matrix.k.On(ways);
  Weight weight = {.name = matrix.name,
                   .role = matrix.role,
                   .n = n,
                   .k = k,
                   .unpadded_n = n,
                   .unpadded_k = k,
                   .format = LoadedFormat(ranks, matrix),
                   .asked_activation = matrix.format.activation,
                   .execution = ExecutionOf(ranks, matrix),
                   .bias = matrix.bias,
                   .group_count = matrix.groups.On(ways),
                   .absorbed_key_rows = matrix.absorbed_key_rows};
  if (weight.format.weight != matrix.format.weight)
    weight.asked_activation = weight.format.activation;
  if (ways > 1 && matrix.Cut() != Split::kWhole) {
    weight.split = matrix.Cut();
    weight.shard_count = ways;
  }
  if (matrix.built) {
    weight.is_listed = matrix.built->is_listed;
    weight.built_bytes = matrix.built->bytes;
    return weight;
  }
  if (matrix.role == Role::kEmbedding || matrix.role == Role::kHead) {
    weight.n = PaddedVocabSize(ranks.engine, matrix.n.On(1)) / ways;
  }
  if (IsRouted(matrix.role)) ShapeExperts(ranks, weight);
  return weight;
}

bool HasPaddedRows(const Weight& weight, const Ranks& ranks) {
  const RowPadding& padding = ranks.deployment.Platform().row_padding;
  if (padding.added_bytes == 0) return false;
  // aiter's kernels take a shuffled copy, which is contiguous.
  const bool eligible = IsRouted(weight.role)
                            ? weight.format.scaling == Scaling::kNone &&
                                  !padding.experts_variable.empty() &&
                                  !RunsOnAiter(ranks, weight)
                            : weight.format.weight == StoredType::kFp8 &&
                                  weight.format.scaling != Scaling::kChannel &&
                                  ranks.model.checkpoint.method != "modelopt" &&
                                  !(ranks.model.checkpoint.method == "quark" &&
                                    weight.format.scaling == Scaling::kTensor);
  return eligible && Divides(padding.multiple_bytes,
                             weight.k * Bits(weight.format.weight) / 8);
}

void CountBytes(const Ranks& ranks, Weight& weight) {
  const Deployment& deployment = ranks.deployment;
  const int64_t copies =
      weight.tied
          ? 0
          : weight.layer_count * std::max<int64_t>(weight.expert_count, 1);
  weight.bytes = copies * weight.built_bytes.value_or(
                              LoadedBytes(weight, weight.n, weight.k));
  if (weight.n != weight.unpadded_n || weight.k != weight.unpadded_k) {
    const auto [kind, cause] = CauseOfPadding(ranks, weight);
    weight.paddings.push_back(
        {kind,
         weight.bytes -
             copies * LoadedBytes(weight, weight.unpadded_n, weight.unpadded_k),
         absl::StrFormat("the engine pads %dx%d to %dx%d for %s",
                         weight.unpadded_n, weight.unpadded_k, weight.n,
                         weight.k, cause)});
  }
  if (HasPaddedRows(weight, ranks)) {
    const RowPadding& padding = deployment.Platform().row_padding;
    const int64_t bytes = copies * weight.n * padding.added_bytes;
    weight.bytes += bytes;
    weight.paddings.push_back(
        {Padding::Kind::kRowStride, bytes,
         absl::StrFormat("%s adds %d bytes to each row, unless %s=0",
                         deployment.engine->name, padding.added_bytes,
                         IsRouted(weight.role) ? padding.experts_variable
                                               : padding.fp8_variable)});
  }
}

}  // namespace

std::vector<Weight> WeightsOf(const Ranks& ranks, const Stage& stage,
                              int64_t expert_count) {
  const Model& model = ranks.model;
  const Layers held = stage.HeldLayers();
  std::vector<Weight> weights;
  for (const Matrix& matrix : model.matrices) {
    const int64_t layer_count = CountOf(matrix.layers & held);
    if (layer_count == 0 || (IsRouted(matrix.role) && expert_count == 0)) {
      continue;
    }
    Weight weight = Shard(matrix, ranks);
    const auto identity = [](const Weight& w) {
      return std::tie(w.name, w.role, w.n, w.k, w.format, w.built_bytes);
    };
    if (const auto same =
            std::ranges::find(weights, identity(weight), identity);
        same != weights.end()) {
      same->layer_count += layer_count;
      continue;
    }
    weight.layer_count = layer_count;
    if (IsRouted(matrix.role)) weight.expert_count = expert_count;
    weight.tied = matrix.role == Role::kHead && model.tied && held[0];
    weights.push_back(std::move(weight));
  }
  for (Weight& weight : weights) CountBytes(ranks, weight);
  return weights;
}

std::vector<Weight> WholeModelWeights(const Ranks& ranks) {
  return WeightsOf(ranks,
                   {0, ranks.model.layer_count + ranks.model.mtp_layer_count},
                   ranks.ExpertsOn(0));
}

int64_t LoadedBytes(const Weight& weight, int64_t n, int64_t k) {
  const Format& format = weight.format;
  const int64_t bytes = StoredBytes(format, n, k);
  // The scales stay.
  return weight.execution == Execution::kWidened
             ? bytes + n * k * (16 - Bits(format.weight)) / 8
             : bytes;
}

int64_t PaddedVocabSize(const EngineRules& engine, int64_t vocab_size) {
  return RoundUp(vocab_size, engine.weights.vocabulary_multiple);
}

int64_t ExpertBlockInUse(const Format& format, int64_t width,
                         int64_t input_size) {
  const int64_t common = std::gcd(width, input_size);
  if (format.scaling == Scaling::kBlock) {
    return std::gcd(std::gcd(format.block_n, format.block_k), common);
  }
  int64_t group = format.block_k;  // Halved, as in vLLM's moe_wna16.py.
  while (!Divides(group, common)) group /= 2;
  return group;
}

}  // namespace tileplan::llm
