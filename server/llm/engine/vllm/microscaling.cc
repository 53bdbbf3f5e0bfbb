// What vLLM does with MXFP4, MXFP6, MXFP8 and NVFP4 on each GPU, from its
// kernels/linear/ and fused_moe/oracle/.

#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {
namespace {

bool IsGptOss(const Ranks& ranks) { return ranks.model.type == "gpt_oss"; }

Execution RocmMxfp4Execution(const Ranks& ranks, StoredType input,
                             bool is_routed) {
  using enum Execution;
  const bool has_aiter = ranks.arch == Arch::kGfx950 &&
                         (is_routed ? ranks.aiter_moe : ranks.aiter);
  if (input == StoredType::kMxfp4) return has_aiter ? kNative : kEmulated;
  if (input == StoredType::kFp8) {
    // From aiter_mxfp4_w4a8_moe.py.
    const bool has_kernel =
        !is_routed || (IsGptOss(ranks) && ranks.expert_part_count == 1);
    return has_aiter && has_kernel ? kNative : kEmulated;
  }
  if (!is_routed || Bits(input) < 16) return kEmulated;
  const bool has_kernel = has_aiter || IsGptOss(ranks) ||
                          HasMixer(ranks.model, Mixer::Kind::kCompressed) ||
                          (ranks.aiter_moe && ranks.arch == Arch::kGfx942 &&
                           ranks.model.checkpoint.method == "quark");
  return has_kernel ? kWeightOnly : kEmulated;
}

Execution RocmMxfp8Execution(const Ranks& ranks, bool is_routed) {
  if (ranks.arch == Arch::kGfx950) return Execution::kNative;
  if (!is_routed) return Execution::kWidened;
  // aiter's kernel does its own routing, so it must have every expert and
  // token.
  if (ranks.aiter_moe && ranks.arch == Arch::kGfx942 &&
      !ranks.layout.expert_parallel && ranks.layout.data_parallel == 1)
    return Execution::kWeightOnly;
  // Only ModelOpt's class, which the method mxfp8 uses too, widens experts
  // once.
  const absl::string_view method = ranks.model.checkpoint.method;
  return method == "quark" || method == "compressed-tensors"
             ? Execution::kEmulated
             : Execution::kWidened;
}

Execution VllmMxExecution(const Ranks& ranks, const Format& format,
                          bool is_routed) {
  using enum StoredType;
  if (format.weight == kMxfp6) return Execution::kEmulated;
  if (!IsNvidia(ranks)) {
    if (format.weight == kMxfp4)
      return RocmMxfp4Execution(ranks, format.activation, is_routed);
    return format.weight == kMxfp8 ? RocmMxfp8Execution(ranks, is_routed)
                                   : Execution::kEmulated;
  }
  if (format.activation == kFp8 && !is_routed) return Execution::kEmulated;
  if (format.weight == kMxfp8 && SharesSummaries(ranks.model) &&
      ranks.arch == Arch::kSm90)
    return Execution::kWidened;
  const bool is_native =
      format.weight == format.activation && GenerationOf(ranks) >= 10 &&
      !(format.weight == kMxfp8 && is_routed && ranks.arch == Arch::kSm120);
  return is_native ? Execution::kNative : Execution::kWeightOnly;
}

// From mxfp4_round_up_hidden_size_and_intermediate_size.
ExpertMultiples CudaMxfp4Multiples(const Ranks& ranks, const Format& format,
                                   Execution execution) {
  if (RunsOnOpenAiKernel(ranks, format)) return {1, 64};
  const absl::string_view method = ranks.model.checkpoint.method;
  // CUTLASS, FlashInfer and DeepGEMM, in that order. Else Marlin or
  // TensorRT-LLM.
  const bool is_fine =
      execution == Execution::kNative ||
      (method == "quark" && ranks.arch == Arch::kSm90) ||
      (method != "quark" && ranks.arch == Arch::kSm120 && !IsGptOss(ranks));
  return is_fine ? ExpertMultiples{128, 128} : ExpertMultiples{256, 128};
}

ExpertMultiples RocmMxfp4Multiples(const Ranks& ranks, const Format& format) {
  if (format.activation == StoredType::kMxfp4) return {256, 128};
  const Activation activation = ranks.model.activation;
  const bool is_fine =
      ranks.engine.vllm.pads_silu_to_128 &&
      ranks.model.checkpoint.method != "quark" &&
      (activation == Activation::kSilu || activation == Activation::kSitu) &&
      (ranks.arch != Arch::kGfx950 || ranks.aiter_moe);
  return is_fine ? ExpertMultiples{128, 128} : ExpertMultiples{256, 256};
}

ExpertMultiples VllmMxMultiples(const Ranks& ranks, const Format& format) {
  const Execution execution =
      VllmMxExecution(ranks, format, /*is_routed=*/true);
  const int64_t group = format.block_k;
  if (format.weight == StoredType::kNvfp4 && execution == Execution::kNative &&
      GenerationOf(ranks) == 10)
    return {256, ranks.model.routing.gated ? 64 : 128,
            group};  // From flashinfer_fp4_moe.py.
  if (format.weight == StoredType::kNvfp4 ||
      format.weight == StoredType::kMxfp8)
    return {1, 1, group};
  if (execution == Execution::kEmulated) return {kMxBlock, kMxBlock};
  return IsNvidia(ranks) ? CudaMxfp4Multiples(ranks, format, execution)
                         : RocmMxfp4Multiples(ranks, format);
}

}  // namespace

bool RunsOnOpenAiKernel(const Ranks& ranks, const Format& format) {
  return format.weight == StoredType::kMxfp4 && ranks.arch == Arch::kSm90 &&
         IsGptOss(ranks);
}

// Quark's class does not give TensorRT-LLM's kernel all that it asserts on.
bool MustNameMarlin(const Ranks& ranks) {
  return GenerationOf(ranks) == 10 &&
         ranks.model.checkpoint.method == "quark" &&
         AnyMatrix(ranks.model, [](const Matrix& matrix) {
           return IsRouted(matrix.role) &&
                  matrix.format.weight == StoredType::kMxfp4 &&
                  matrix.format.activation != StoredType::kMxfp4;
         });
}

void AddVllmMicroscalingRules(EngineRules& rules) {
  rules.weights.mx_execution = VllmMxExecution;
  rules.weights.mx_multiples = VllmMxMultiples;
}

}  // namespace tileplan::llm
