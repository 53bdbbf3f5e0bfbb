#include "server/llm/engine/common_rules.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"
#include "server/llm/engine/execution.h"

namespace tileplan::llm {
namespace {

constexpr absl::string_view kAlwaysCutTower[] = {"gemma3_text"};
// transformers has no config class for these.
constexpr absl::string_view kOwnCodeTypes[] = {"mimo", "nemotron-nas"};
constexpr absl::string_view kNarrowRouterOnCuda[] = {"nemotron_h"};

// Set to suit public start-up logs, of which one is from an Instinct GPU.
int64_t RocmLibraryBytes(Arch arch, bool communicates) {
  return communicates && !InfoOf(arch).is_rdna ? 3 * kGiB : 614 * kMiB;
}

int64_t CudaLibraryBytes(Arch /*arch*/, bool communicates) {
  return (communicates ? 2253 : 358) * kMiB;
}

Backend CudaDenseBackend(const Ranks& ranks, const GemmKind& gemm) {
  const Format& format = gemm.format;
  if (IsWeightOnly(format)) return Backend::kWeightOnly;
  if (format.scaling == Scaling::kNone) return Backend::kCublas;
  if (IsMicroscaled(format)) return Backend::kFlashInfer;
  if (format.scaling != Scaling::kBlock) return Backend::kCutlass;
  return (ranks.deployment.force_triton || ranks.arch == Arch::kSm89) &&
                 !gemm.is_batched
             ? Backend::kTritonBlockFp8
             : Backend::kDeepGemm;
}

}  // namespace

EngineRules CommonRules() {
  EngineRules rules;
  rules.layout.always_cut_tower = {kAlwaysCutTower};

  rules.support.own_code_types = {kOwnCodeTypes};
  WeightRules& weights = rules.weights;
  weights.vocabulary_multiple = 64;  // DEFAULT_VOCAB_PADDING_SIZE.
  weights.least_expert_block = 32;  // The least that the experts' kernels take.
  weights.shrinks_blocks = false;
  weights.fp8_at_load = "fp8";

  PlatformRules& rocm = rules.rocm;
  rocm.library_bytes = RocmLibraryBytes;
  rocm.assumption_without_aiter =
      "aiter is off, as in the engine's source. AMD's guide and SGLang's ROCm "
      "image turn it on; if yours does, plan with aiter.";
  rocm.export_warning_without_aiter =
      "With aiter on, as in AMD's guide and SGLang's ROCm image, the engine "
      "does not read config files. If yours has it on, export with aiter.";

  PlatformRules& cuda = rules.cuda;
  cuda.runs_aiter = {"is set, but aiter runs only on AMD's GPUs"};
  cuda.dense_backend = CudaDenseBackend;
  cuda.narrow_router = {kNarrowRouterOnCuda};
  cuda.library_bytes = CudaLibraryBytes;
  cuda.assumption_without_aiter =
      "FlashInfer and DeepGEMM can run, as in the engine's own image. Without "
      "nvcc or their prebuilt kernels, the engine may fall back on Triton.";
  return rules;
}

double SumOverMatrices(const Ranks& ranks, const Layers& held,
                       double (*bytes_of)(const Ranks& ranks,
                                          const Matrix& matrix)) {
  double total = 0;
  for (const Matrix& matrix : ranks.model.matrices) {
    const double bytes = bytes_of(ranks, matrix);
    if (bytes == 0) continue;
    total += bytes * Real(CountOf(matrix.layers & held) *
                          (IsRouted(matrix.role) ? ranks.ExpertsOn(0) : 1));
  }
  return total;
}

double MarlinScaleBytes(const Ranks& ranks, const Matrix& matrix, int64_t n,
                        int64_t k) {
  const Format& format = matrix.format;
  if (!IsNvidia(ranks) || format.scaling != Scaling::kBlock ||
      ExecutionOf(ranks, matrix) != Execution::kWeightOnly)
    return 0;
  return 2 * Real(n * CeilDiv(k, format.block_k));
}

double HopperMxfp4Bytes(int64_t n, int64_t k, bool frees_scales) {
  const int64_t group_count = CeilDiv(k, kMxBlock);
  return Real(RoundUp(n, 256) * RoundUp(group_count, 4) -
              (frees_scales ? n * group_count : 0) + 2 * n);
}

Backend RocmDenseBackend(const GemmKind& gemm) {
  const Format& format = gemm.format;
  if (IsWeightOnly(format)) return Backend::kWeightOnly;
  if (format.weight == StoredType::kInt8) return Backend::kTritonInt8;
  if (IsMicroscaled(format)) return Backend::kTritonMx;
  // The block-FP8 kernel takes no batch.
  return format.scaling == Scaling::kBlock && !gemm.is_batched
             ? Backend::kTritonBlockFp8
             : Backend::kHipblaslt;
}

Backend RocmExpertBackend(const Ranks& ranks, const GemmKind& gemm) {
  const StoredType type = gemm.format.weight;
  if (gemm.lacks_instructions ||
      (type == StoredType::kFp8 && IsWeightOnly(gemm.format)))
    return Backend::kWeightOnlyMoe;
  // Of integers, aiter takes only Quark's with FP8 inputs.
  if (ranks.aiter_moe && HasAiterKernels(ranks.arch) &&
      !gemm.has_shrunk_blocks &&
      (!IsInteger(InfoOf(type).element) ||
       gemm.format.activation == StoredType::kFp8)) {
    return Backend::kAiterMoe;
  }
  if (type == StoredType::kMxfp8) return Backend::kTritonMxMoe;
  return type == StoredType::kMxfp4 ? Backend::kTritonMxfp4Moe
                                    : Backend::kTritonMoe;
}

void AddCommonFlags(const Ranks& ranks, const char* fp8_name,
                    bool is_fp8_unasked, Flags& flags,
                    std::vector<std::string>& environment) {
  const Model& model = ranks.model;
  const LaunchRules& launch = ranks.engine.launch;
  // A compressed cache has one format, whatever the flag says.
  if (!HasMixer(model, Mixer::Kind::kCompressed)) {
    const bool is_preferred = model.checkpoint.prefers_fp8_cache;
    if (ranks.deployment.fp8_cache.value_or(is_preferred)) {
      flags.Add("--kv-cache-dtype", fp8_name);
    } else if (ranks.deployment.fp8_cache && (is_preferred || is_fp8_unasked)) {
      flags.Add("--kv-cache-dtype",
                model.dtype == StoredType::kFp16 ? "float16" : "bfloat16");
    }
  }
  if (const absl::string_view scheme = ranks.engine.SchemeAtLoad(model);
      !scheme.empty()) {
    flags.Add("--quantization", scheme);
  } else if (model.checkpoint.is_unnamed) {
    const absl::string_view method = model.checkpoint.method;
    flags.Add("--quantization", method == "gptq"
                                    ? ranks.deployment.Platform().gptq_method
                                    : method);
  }
  if (!ranks.deployment.revision.empty())
    flags.Add("--revision", ranks.deployment.revision);
  if (NeedsOwnCode(ranks)) flags.Add("--trust-remote-code");
  if (ranks.deployment.force_triton) {
    if (AnyMatrix(model, [](const Matrix& matrix) {
          return IsRouted(matrix.role) && !IsWeightOnly(matrix.format) &&
                 !IsMicroscaled(matrix.format);
        })) {
      flags.Add(launch.triton_experts_flag, "triton");
    }
    if (AnyMatrix(model, [](const Matrix& matrix) {
          return !IsRouted(matrix.role) &&
                 matrix.format.scaling == Scaling::kBlock;
        })) {
      flags.Add(launch.triton_dense_flag, "triton");
    }
  }
  if (!ranks.layout.layer_partition.empty()) {
    environment.push_back(
        absl::StrCat(launch.partition_variable, "=",
                     absl::StrJoin(ranks.layout.layer_partition, ",")));
  }
}

}  // namespace tileplan::llm
