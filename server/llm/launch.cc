#include "server/llm/launch.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

void Add(LaunchCommand& command, const char* flag,
         const absl::AlphaNum& value) {
  command.flags.emplace_back(flag);
  command.flags.emplace_back(value.Piece());
}

void AddVllm(const Model& model, const Deployment& deployment,
             LaunchCommand& command) {
  const Layout& layout = deployment.layout;
  Add(command, "--tensor-parallel-size", layout.tensor_parallel);
  if (layout.pipeline_parallel > 1) {
    Add(command, "--pipeline-parallel-size", layout.pipeline_parallel);
  }
  if (layout.data_parallel > 1) {
    Add(command, "--data-parallel-size", layout.data_parallel);
  }
  if (layout.expert_parallel) {
    command.flags.emplace_back("--enable-expert-parallel");
  }
  Add(command, "--gpu-memory-utilization", deployment.memory_utilization);
  if (deployment.max_sequence_tokens) {
    Add(command, "--max-model-len", *deployment.max_sequence_tokens);
  }
  if (model.mtp_layer_count > 0) {
    Add(command, "--speculative-config",
        absl::StrCat(R"({"method":"mtp","num_speculative_tokens":)",
                     model.mtp_layer_count, "}"));
  }
  if (VisionTowerResists(model, deployment) &&
      model.habits.can_replicate_vision_tower) {
    Add(command, "--mm-encoder-tp-mode", "data");
  }
  if (deployment.aiter)
    command.environment.emplace_back("VLLM_ROCM_USE_AITER=1");
  if (deployment.aiter && !deployment.aiter_moe) {
    command.environment.emplace_back("VLLM_ROCM_USE_AITER_MOE=0");
  }
  if (model.routing.fused) {
    command.environment.emplace_back(
        "VLLM_ROCM_USE_AITER_FUSION_SHARED_EXPERTS=1");
  }
}

void AddSglang(const Model& model, const Deployment& deployment,
               LaunchCommand& command) {
  const Layout& layout = deployment.layout;
  Add(command, "--tp-size", layout.tensor_parallel);
  if (layout.pipeline_parallel > 1) {
    Add(command, "--pp-size", layout.pipeline_parallel);
  }
  if (layout.data_parallel > 1) {
    Add(command,
        layout.data_parallel_attention ? "--attn-dp-size" : "--dp-size",
        layout.data_parallel);
  }
  if (layout.expert_parallel) {
    Add(command, "--ep-size", ExpertPartCount(deployment));
  }
  Add(command, "--mem-fraction-static", deployment.memory_utilization);
  if (deployment.max_sequence_tokens) {
    Add(command, "--context-length", *deployment.max_sequence_tokens);
  }
  if (model.mtp_layer_count > 0)
    Add(command, "--speculative-algorithm", "NEXTN");
  // Left to itself, SGLang decides by the model, the GPU and the backend.
  if (model.routing.fusable_count > 0) {
    command.flags.emplace_back(model.routing.fused
                                   ? "--enforce-shared-experts-fusion"
                                   : "--disable-shared-experts-fusion");
  }
  if (deployment.aiter) command.environment.emplace_back("SGLANG_USE_AITER=1");
  if (deployment.aiter && !deployment.aiter_moe) {
    Add(command, "--moe-runner-backend", "triton");
  }
}

}  // namespace

bool VisionTowerResists(const Model& model, const Deployment& deployment) {
  return model.vision_head_count &&
         !Divides(WaysOf(Role::kAttention, model, deployment),
                  *model.vision_head_count);
}

LaunchCommand LaunchCommandOf(const Model& model,
                              const Deployment& deployment) {
  LaunchCommand command;
  const bool is_vllm = deployment.engine == Engine::kVllm;
  (is_vllm ? AddVllm : AddSglang)(model, deployment, command);
  if (HasFp8Cache(model, deployment)) {
    Add(command, "--kv-cache-dtype", "fp8_e4m3");
  } else if (model.prefers_fp8_cache) {
    Add(command, "--kv-cache-dtype",
        model.dtype == DataType::kF16 ? "float16" : "bfloat16");
  }
  if (model.quantized_at_load) Add(command, "--quantization", "fp8");
  if (!deployment.layout.layer_partition.empty()) {
    command.environment.push_back(
        absl::StrCat(is_vllm ? "VLLM" : "SGLANG", "_PP_LAYER_PARTITION=",
                     absl::StrJoin(deployment.layout.layer_partition, ",")));
  }
  return command;
}

}  // namespace tileplan::llm
