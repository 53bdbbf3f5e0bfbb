#include "server/llm/engine/common_rules.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/llm/engine/deployment.h"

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
  EngineRules rules;
  rules.layout.always_cut_tower = {kAlwaysCutTower};
  rules.layout.cut_tower_warning =
      "vLLM refuses that, so only a text-only checkpoint will load.";

  WeightRules& weights = rules.weights;
  weights.vocabulary_multiple = 64;  // DEFAULT_VOCAB_PADDING_SIZE.
  weights.least_expert_block = 32;  // The least that the experts' kernels take.
  weights.shrunk_blocks_warning =
      "That needs a recent engine (vLLM 0.35.0 and SGLang 1.0.1 do it) and the "
      "Triton MoE kernel.";
  weights.mxfp4_multiple = Mxfp4Multiple;

  PlatformRules& rocm = rules.rocm;
  rocm.dense_backend = DenseBackend<Backend::kHipblaslt>;
  rocm.expert_backend = RocmExpertBackend;
  rocm.assumption_without_aiter =
      "aiter is off, as in the engine's source. AMD's guide and SGLang's ROCm "
      "image turn it on; if yours does, plan with aiter.";
  rocm.export_warning_without_aiter =
      "With aiter on, as in AMD's guide and SGLang's ROCm image, the engine "
      "does not read config files. If yours has it on, export with aiter.";

  PlatformRules& cuda = rules.cuda;
  cuda.runs_aiter = {"is set, but aiter runs only on AMD's GPUs"};
  cuda.dense_backend = DenseBackend<Backend::kCublas>;
  cuda.expert_backend = CudaExpertBackend;
  cuda.assumption_without_aiter =
      "Kernels are chosen by the engine's rules for ROCm. On NVIDIA it may "
      "prefer DeepGEMM, CUTLASS or Marlin, which read no config.";
  cuda.export_warning_without_aiter =
      "On NVIDIA the engine may prefer DeepGEMM or CUTLASS, which read no "
      "file.";

  // Our own choice, which leaves room for activations. The flags always pass
  // it.
  rules.launch.memory_utilization = 0.9;
  return rules;
}

void AddCommonFlags(const LaunchNeeds& needs, LaunchCommand& command) {
  const Model& model = needs.model;
  const Deployment& deployment = needs.deployment;
  if (deployment.HasFp8Cache(model)) {
    command.Add("--kv-cache-dtype", "fp8_e4m3");
  } else if (model.prefers_fp8_cache) {
    command.Add("--kv-cache-dtype",
                model.dtype == StoredType::kFp16 ? "float16" : "bfloat16");
  }
  if (model.quantized_at_load) command.Add("--quantization", "fp8");
  if (!deployment.layout.layer_partition.empty()) {
    command.environment.push_back(
        absl::StrCat(deployment.engine->launch.partition_variable, "=",
                     absl::StrJoin(deployment.layout.layer_partition, ",")));
  }
}

}  // namespace tileplan::llm
