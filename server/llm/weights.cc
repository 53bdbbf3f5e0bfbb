#include "server/llm/weights.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/llm/rules.h"

namespace tileplan::llm {
namespace {

// VLLM_ROCM_FP8_PADDING and VLLM_ROCM_MOE_PADDING, which are on by default.
constexpr int64_t kPaddedRowMultipleBytes = 512;
constexpr int64_t kRowPaddingBytes = 256;

int64_t RoundUp(int64_t x, int64_t multiple) {
  return CeilDiv(x, multiple) * multiple;
}

// From vLLM's aiter_moe_intermediate_alignment: the width of aiter's tiles.
int64_t AiterAlignment(int64_t width) { return width <= 192 ? 64 : 128; }

void RefineBlocks(Engine engine, int64_t width, int64_t input_size,
                  Weight& weight) {
  Scheme& scheme = weight.scheme;
  if (scheme.block_k == 0 || IsMxfp4(scheme)) return;
  const int64_t block = ExpertBlockInUse(scheme, width, input_size);
  if (scheme.scaling == Scaling::kGroup) {
    scheme.block_k = block;
    return;
  }
  weight.refined_blocks = block < std::min(scheme.block_n, scheme.block_k);
  if (!weight.refined_blocks) return;
  // SGLang refines only the side that the layout cuts.
  const bool is_up = weight.role == Role::kExpertUp;
  if (engine == Engine::kVllm || is_up) scheme.block_n = block;
  if (engine == Engine::kVllm || !is_up) scheme.block_k = block;
}

void ShapeExperts(const Model& model, const Deployment& deployment,
                  Weight& weight) {
  const bool is_up = weight.role == Role::kExpertUp;
  const int64_t halves = is_up && model.routing.gated ? 2 : 1;
  int64_t& stacked = is_up ? weight.n : weight.k;
  int64_t& input_size = is_up ? weight.k : weight.n;
  int64_t width = stacked / halves;
  RefineBlocks(deployment.engine, width, input_size, weight);
  if (IsMxfp4(weight.scheme)) {
    width = RoundUp(width, Mxfp4Alignment(model, deployment));
    input_size = RoundUp(input_size, Mxfp4Alignment(model, deployment));
  } else if (weight.scheme.scaling == Scaling::kNone && deployment.aiter_moe &&
             deployment.engine == Engine::kVllm) {
    width = RoundUp(width, AiterAlignment(width));
  }
  stacked = width * halves;
}

Weight Shard(const Matrix& matrix, const Model& model,
             const Deployment& deployment) {
  const int64_t ways = WaysOf(matrix.role, model, deployment);
  const int64_t n = matrix.n.On(ways);
  const int64_t k = matrix.k.On(ways);
  Weight weight = {.name = matrix.name,
                   .role = matrix.role,
                   .n = n,
                   .k = k,
                   .unpadded_n = n,
                   .unpadded_k = k,
                   .scheme = matrix.scheme,
                   .bias = matrix.bias,
                   .group_count = matrix.groups.On(ways),
                   .absorbed_key_rows = matrix.absorbed_key_rows};
  if (ways > 1 && !(matrix.n.parts.empty() && matrix.k.parts.empty())) {
    weight.split = matrix.n.parts.empty() ? Split::kRow : Split::kColumn;
    weight.shard_count = ways;
  }
  if (matrix.role == Role::kEmbedding || matrix.role == Role::kHead) {
    weight.n = PaddedVocabSize(matrix.n.On(1)) / ways;
  }
  if (IsRouted(matrix.role)) ShapeExperts(model, deployment, weight);
  return weight;
}

bool HasPaddedRows(const Weight& weight, const Deployment& deployment) {
  if (deployment.engine != Engine::kVllm ||
      InfoOf(deployment.device.arch).is_nvidia) {
    return false;
  }
  // aiter's kernels take a shuffled copy, which is contiguous.
  const bool eligible =
      IsRouted(weight.role)
          ? weight.scheme.scaling == Scaling::kNone && !deployment.aiter_moe
          : weight.scheme.weight_type == DataType::kF8;
  return eligible && Divides(kPaddedRowMultipleBytes,
                             weight.k * Bits(weight.scheme.weight_type) / 8);
}

void CountBytes(const Deployment& deployment, Weight& weight) {
  const int64_t copies =
      weight.tied
          ? 0
          : weight.layer_count * std::max<int64_t>(weight.expert_count, 1);
  weight.bytes = copies * StoredBytes(weight.scheme, weight.n, weight.k);
  if (weight.n != weight.unpadded_n || weight.k != weight.unpadded_k) {
    using enum Padding::Kind;
    const auto [kind, cause] =
        !IsRouted(weight.role)   ? std::pair(kVocabulary, "the vocabulary")
        : IsMxfp4(weight.scheme) ? std::pair(kMxfp4Experts, "MXFP4 kernels")
                                 : std::pair(kAiterExperts, "aiter's tiles");
    weight.paddings.push_back(
        {kind,
         weight.bytes - copies * StoredBytes(weight.scheme, weight.unpadded_n,
                                             weight.unpadded_k),
         absl::StrFormat("the engine pads %dx%d to %dx%d for %s",
                         weight.unpadded_n, weight.unpadded_k, weight.n,
                         weight.k, cause)});
  }
  if (HasPaddedRows(weight, deployment)) {
    const int64_t bytes = copies * weight.n * kRowPaddingBytes;
    weight.bytes += bytes;
    weight.paddings.push_back(
        {Padding::Kind::kRowStride, bytes,
         absl::StrFormat("vLLM adds %d bytes to each row, unless "
                         "VLLM_ROCM_%s_PADDING=0",
                         kRowPaddingBytes,
                         IsRouted(weight.role) ? "MOE" : "FP8")});
  }
}

}  // namespace

std::vector<Weight> WeightsOf(const Model& model, const Deployment& deployment,
                              const Stage& stage, int64_t expert_count) {
  const Layers held =
      LayerRange(stage.first_layer, stage.first_layer + stage.layer_count);
  std::vector<Weight> weights;
  for (const Matrix& matrix : model.matrices) {
    const auto layer_count =
        static_cast<int64_t>((matrix.layers & held).count());
    if (layer_count == 0 || (IsRouted(matrix.role) && expert_count == 0)) {
      continue;
    }
    Weight weight = Shard(matrix, model, deployment);
    const auto identity = [](const Weight& w) {
      return std::tie(w.name, w.n, w.k, w.scheme);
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
  for (Weight& weight : weights) CountBytes(deployment, weight);
  return weights;
}

bool RunsOnAiterMoe(const Weight& weight, const Deployment& deployment) {
  return deployment.aiter_moe && !weight.refined_blocks;
}

// From vLLM 0.35.0's fused_moe/oracle/mxfp4.py, for ROCm.
int64_t Mxfp4Alignment(const Model& model, const Deployment& deployment) {
  const bool is_fine = model.activation == Activation::kSilu &&
                       deployment.device.arch == Arch::kGfx942;
  return deployment.mxfp4_alignment.value_or(is_fine ? 128 : 256);
}

}  // namespace tileplan::llm
