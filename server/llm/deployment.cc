#include "server/llm/deployment.h"

#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kMaxMxfp4Alignment = 1024;
constexpr int64_t kMaxFigure = int64_t{1} << 50;

absl::Status CheckPartition(const Model& model, const Layout& layout) {
  const std::vector<int64_t>& counts = layout.layer_partition;
  if (counts.empty()) return absl::OkStatus();
  for (size_t i = 0; i < counts.size(); ++i) {
    TILEPLAN_RETURN_IF_ERROR(
        CheckInRange(Indexed("layer_partition", i), counts[i], 1, kMaxLayers));
  }
  const int64_t sum = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  if (std::ssize(counts) == layout.pipeline_parallel &&
      sum == model.layer_count) {
    return absl::OkStatus();
  }
  return InvalidField(
      "layer_partition",
      absl::StrFormat("has %d entries that sum to %d; give one for each of the "
                      "%d stages, summing to the model's %d layers",
                      counts.size(), sum, layout.pipeline_parallel,
                      model.layer_count));
}

absl::Status CheckLayout(const Model& model, const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("tensor_parallel", layout.tensor_parallel, 1, kMaxGpus));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("pipeline_parallel", layout.pipeline_parallel, 1, kMaxGpus));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("data_parallel", layout.data_parallel, 1, kMaxGpus));
  TILEPLAN_RETURN_IF_ERROR(CheckInRange(
      "expert_parallel_size", layout.expert_parallel_size, 0, kMaxGpus));
  if (layout.GpuCount() > kMaxGpus) {
    return FieldError(Reason::kLimitExceeded, "",
                      absl::StrFormat("takes %d GPUs; plan at most %d",
                                      layout.GpuCount(), kMaxGpus));
  }
  if (deployment.engine == Engine::kVllm && layout.expert_parallel_size != 0) {
    return InvalidField("expert_parallel_size",
                        "is only for SGLang; in vLLM, expert_parallel spreads "
                        "the experts over every rank of a stage");
  }
  if (deployment.engine == Engine::kVllm && layout.data_parallel_attention) {
    return InvalidField("data_parallel_attention",
                        "is only for SGLang; in vLLM, lower tensor_parallel "
                        "and raise data_parallel");
  }
  return CheckPartition(model, layout);
}

int64_t ExactQuotient(int64_t x, int64_t divisor) {
  return Divides(divisor, x) ? x / divisor : 0;
}

}  // namespace

std::string ToString(const Layout& layout) {
  std::string text = absl::StrCat("tp ", layout.tensor_parallel);
  if (layout.pipeline_parallel > 1) {
    absl::StrAppend(&text, ", pp ", layout.pipeline_parallel);
  }
  if (layout.data_parallel > 1) {
    absl::StrAppend(
        &text, layout.data_parallel_attention ? ", attention dp " : ", dp ",
        layout.data_parallel);
  }
  if (layout.expert_parallel) absl::StrAppend(&text, ", EP");
  if (layout.expert_parallel && layout.expert_parallel_size > 0) {
    absl::StrAppend(&text, " ", layout.expert_parallel_size);
  }
  return text;
}

absl::Status CheckDeployment(const Model& model, const Deployment& deployment) {
  TILEPLAN_RETURN_IF_ERROR(CheckLayout(model, deployment));
  if (deployment.aiter && InfoOf(deployment.device.arch).is_nvidia) {
    return InvalidField("aiter", "is set, but aiter runs only on AMD's GPUs");
  }
  if (deployment.aiter_moe && !deployment.aiter) {
    return InvalidField("aiter_moe", "is set, which needs aiter to be set too");
  }
  if (model.routing.fused && deployment.engine == Engine::kVllm &&
      !deployment.aiter_moe) {
    return InvalidField("fuse_shared_expert",
                        "is set, but vLLM fuses only in aiter's MoE kernels; "
                        "set aiter too");
  }
  const double share = deployment.memory_utilization;
  if (!(share > 0 && share <= 1)) {
    return InvalidField(
        "memory_utilization",
        absl::StrCat("is ", share, "; set it above 0, and to at most 1"));
  }
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("reserved_bytes", deployment.reserved_bytes, 0, kMaxFigure));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("max_sequence_tokens",
                   deployment.max_sequence_tokens.value_or(1), 1, kMaxFigure));
  const int64_t alignment = deployment.mxfp4_alignment.value_or(kMxBlock);
  if (alignment < 1 || alignment > kMaxMxfp4Alignment ||
      !Divides(kMxBlock, alignment)) {
    return InvalidField(
        "mxfp4_alignment",
        absl::StrFormat("is %d; set it to a multiple of %d, up to %d",
                        alignment, kMxBlock, kMaxMxfp4Alignment));
  }
  return absl::OkStatus();
}

int64_t ExpertRankCount(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  // SGLang's replicas are independent, while vLLM's share their experts.
  return layout.tensor_parallel *
         (deployment.engine == Engine::kVllm ? layout.data_parallel : 1);
}

int64_t ExpertPartCount(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  if (!layout.expert_parallel) return 1;
  return layout.expert_parallel_size > 0 ? layout.expert_parallel_size
                                         : ExpertRankCount(deployment);
}

bool IsSequenceParallel(const Model& model, const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  return model.habits.sequence_parallel_experts &&
         deployment.engine == Engine::kVllm && layout.expert_parallel &&
         layout.tensor_parallel > 1 && layout.data_parallel > 1;
}

int64_t WaysOf(Role role, const Model& model, const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  switch (role) {
    case Role::kEmbedding:
    case Role::kAttention:
      return ExactQuotient(
          layout.tensor_parallel,
          layout.data_parallel_attention ? layout.data_parallel : 1);
    case Role::kSharedExpert:
      return IsSequenceParallel(model, deployment) ? 1 : layout.tensor_parallel;
    case Role::kExpertUp:
    case Role::kExpertDown:
      return ExactQuotient(ExpertRankCount(deployment),
                           ExpertPartCount(deployment));
    case Role::kRouter:
      return 1;
    case Role::kMlp:
    case Role::kHead:
      return layout.tensor_parallel;
  }
  __builtin_unreachable();
}

std::vector<Stage> StagesOf(const Model& model, const Deployment& deployment) {
  const int64_t stage_count = deployment.layout.pipeline_parallel;
  std::vector<int64_t> counts = deployment.layout.layer_partition;
  if (counts.empty()) {
    counts.assign(stage_count, model.layer_count / stage_count);
    // Both deal the rest backwards. vLLM spares the stage that has lm_head.
    const int64_t last =
        stage_count - (deployment.engine == Engine::kVllm ? 2 : 1);
    for (int64_t i = 0; i < model.layer_count % stage_count; ++i) {
      ++counts[last - i];
    }
  }
  counts.back() += model.mtp_layer_count;
  std::vector<Stage> stages;
  int64_t first = 0;
  for (const int64_t count : counts) {
    stages.push_back({first, count});
    first += count;
  }
  return stages;
}

int64_t StageOfRank(const Layout& layout, int64_t rank) {
  return rank / layout.tensor_parallel % layout.pipeline_parallel;
}

int64_t ExpertsOnRank(const Model& model, const Deployment& deployment,
                      int64_t rank) {
  const Routing& routing = model.routing;
  const int64_t tp = deployment.layout.tensor_parallel;
  const int64_t replica = rank / (tp * deployment.layout.pipeline_parallel);
  const int64_t parts = ExpertPartCount(deployment);
  // Only vLLM deals unevenly, and there each rank of a stage is one part.
  const bool has_extra =
      replica * tp + rank % tp < routing.expert_count % parts;
  return routing.expert_count / parts + (has_extra ? 1 : 0) +
         (routing.fused ? routing.fusable_count : 0);
}

}  // namespace tileplan::llm
