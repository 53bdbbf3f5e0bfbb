#include "server/llm/engine/common_rules.h"
#include "server/llm/engine/deployment.h"
#include "server/llm/engine/sglang/sglang.h"

namespace tileplan::llm {

void AddSglangFlags(const LaunchNeeds& needs, LaunchCommand& command) {
  const Model& model = needs.model;
  const Deployment& deployment = needs.deployment;
  const Layout& layout = deployment.layout;
  command.Add("--tp-size", layout.tensor_parallel);
  if (layout.pipeline_parallel > 1) {
    command.Add("--pp-size", layout.pipeline_parallel);
  }
  if (layout.data_parallel > 1) {
    command.Add(layout.data_parallel_attention ? "--attn-dp-size" : "--dp-size",
                layout.data_parallel);
  }
  if (layout.expert_parallel) {
    command.Add("--ep-size", needs.expert_part_count);
  }
  command.Add("--mem-fraction-static", deployment.MemoryUtilization());
  if (deployment.max_sequence_tokens) {
    command.Add("--context-length", *deployment.max_sequence_tokens);
  }
  if (model.mtp_layer_count > 0)
    command.Add("--speculative-algorithm", "NEXTN");
  // Left to itself, SGLang decides by the model, the GPU and the backend.
  if (model.routing.fusable_count > 0) {
    command.flags.emplace_back(model.routing.fused
                                   ? "--enforce-shared-experts-fusion"
                                   : "--disable-shared-experts-fusion");
  }
  if (deployment.aiter) command.environment.emplace_back("SGLANG_USE_AITER=1");
  if (deployment.aiter && !deployment.aiter_moe) {
    command.Add("--moe-runner-backend", "triton");
  }
  AddCommonFlags(needs, command);
}

}  // namespace tileplan::llm
