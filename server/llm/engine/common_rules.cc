#include "server/llm/engine/common_rules.h"

namespace tileplan::llm {
namespace {

constexpr absl::string_view kAlwaysCutTower[] = {"gemma3_text"};

// From vLLM 0.35.0's fused_moe/oracle/mxfp4.py, for ROCm.
int64_t Mxfp4Multiple(Activation activation, Arch arch) {
  return activation == Activation::kSilu && arch == Arch::kGfx942 ? 128 : 256;
}

template <Backend kBlas>
Backend DenseBackend(const GemmKind& gemm) {
  if (IsWeightOnly(gemm.format)) return Backend::kWeightOnly;
  if (gemm.format.weight == StoredType::kFp32) return kBlas;
  if (gemm.aiter) return Backend::kAiter;
  // The block-FP8 kernel takes no batch.
  return gemm.format.scaling == Scaling::kBlock && !gemm.is_batched
             ? Backend::kTritonBlockFp8
             : kBlas;
}

Backend RocmExpertBackend(const GemmKind& gemm) {
  if (gemm.lacks_instructions) return Backend::kWeightOnlyMoe;
  if (gemm.aiter && !gemm.has_shrunk_blocks) return Backend::kAiterMoe;
  return gemm.format.weight == StoredType::kMxfp4 ? Backend::kTritonMxfp4Moe
                                                  : Backend::kTritonMoe;
}

Backend CudaExpertBackend(const GemmKind& gemm) {
  return IsWeightOnly(gemm.format) ? Backend::kWeightOnlyMoe
                                   : Backend::kTritonMoe;
}

}  // namespace

EngineRules CommonRules() {
  return {.layout = {.always_cut_tower = {kAlwaysCutTower}},
          // DEFAULT_VOCAB_PADDING_SIZE, and the least that the experts' kernels
          // take.
          .weights = {.vocabulary_multiple = 64,
                      .least_expert_block = 32,
                      .mxfp4_multiple = Mxfp4Multiple},
          .rocm = {.dense_backend = DenseBackend<Backend::kHipblaslt>,
                   .expert_backend = RocmExpertBackend,
                   .assumption_without_aiter =
                       "aiter is off, as in the engine's source. AMD's guide "
                       "and SGLang's ROCm image turn it on; if yours does, "
                       "plan with aiter.",
                   .export_warning_without_aiter =
                       "With aiter on, as in AMD's guide and SGLang's ROCm "
                       "image, the engine does not read config files. If yours "
                       "has it on, export with aiter."},
          .cuda = {.runs_aiter = {"is set, but aiter runs only on AMD's GPUs"},
                   .dense_backend = DenseBackend<Backend::kCublas>,
                   .expert_backend = CudaExpertBackend,
                   .assumption_without_aiter =
                       "Kernels are chosen by the engine's rules for ROCm. On "
                       "NVIDIA it may prefer DeepGEMM, CUTLASS or Marlin, "
                       "which read no config.",
                   .export_warning_without_aiter =
                       "On NVIDIA the engine may prefer DeepGEMM or CUTLASS, "
                       "which read no file."},
          // Our own choice, which leaves room for activations. The flags always
          // pass it.
          .launch = {.memory_utilization = 0.9}};
}

}  // namespace tileplan::llm
