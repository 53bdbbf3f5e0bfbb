#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/deployment.h"
#include "server/llm/engine/vllm/vllm.h"

namespace tileplan::llm {

void AddVllmFlags(const LaunchNeeds& needs, LaunchCommand& command) {
  const Model& model = needs.model;
  const Deployment& deployment = needs.deployment;
  const Layout& layout = deployment.layout;
  command.Add("--tensor-parallel-size", layout.tensor_parallel);
  if (layout.pipeline_parallel > 1) {
    command.Add("--pipeline-parallel-size", layout.pipeline_parallel);
  }
  if (layout.data_parallel > 1) {
    command.Add("--data-parallel-size", layout.data_parallel);
  }
  if (layout.expert_parallel) {
    command.flags.emplace_back("--enable-expert-parallel");
  }
  command.Add("--gpu-memory-utilization", deployment.MemoryUtilization());
  if (deployment.max_sequence_tokens) {
    command.Add("--max-model-len", *deployment.max_sequence_tokens);
  }
  if (model.mtp_layer_count > 0) {
    command.Add("--speculative-config",
                absl::StrCat(R"({"method":"mtp","num_speculative_tokens":)",
                             model.mtp_layer_count, "}"));
  }
  if (needs.keeps_tower_whole) {
    command.Add("--mm-encoder-tp-mode", "data");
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
  AddCommonFlags(needs, command);
}

}  // namespace tileplan::llm
