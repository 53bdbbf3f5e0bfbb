#include "server/llm/engine/deployment.h"

#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "re2/re2.h"
#include "server/base/arithmetic.h"
#include "server/base/error.h"
#include "server/llm/engine/ranks.h"
#include "server/llm/model/description.h"

namespace tileplan::llm {
namespace {

constexpr int64_t kMaxMxfp4Alignment = 1024;
constexpr int64_t kMaxSequences = 1 << 16;
constexpr int64_t kMaxBatchedTokens = 1 << 20;
constexpr int64_t kMaxFigure = int64_t{1} << 50;

absl::Status CheckAble(absl::string_view field, bool is_asked,
                       const Ability& ability) {
  return is_asked && !ability ? InvalidField(field, ability.refusal)
                              : absl::OkStatus();
}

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
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("gpus_per_node", deployment.gpus_per_node, 1, kMaxGpus));
  if (layout.GpuCount() > kMaxGpus) {
    return FieldError(Reason::kLimitExceeded, "",
                      absl::StrFormat("takes %d GPUs; plan at most %d",
                                      layout.GpuCount(), kMaxGpus));
  }
  const LayoutRules& rules = deployment.engine->layout;
  TILEPLAN_RETURN_IF_ERROR(CheckAble("expert_parallel_size",
                                     layout.expert_parallel_size != 0,
                                     rules.sizes_expert_parallelism));
  TILEPLAN_RETURN_IF_ERROR(CheckAble("data_parallel_attention",
                                     layout.data_parallel_attention,
                                     rules.splits_attention));
  return CheckPartition(model, layout);
}

absl::Status CheckLimits(const Deployment& deployment) {
  const double share = deployment.memory_utilization.value_or(1);
  if (!(share > 0 && share <= 1)) {
    return InvalidField(
        "memory_utilization",
        absl::StrCat("is ", share, "; set it above 0, and to at most 1"));
  }
  TILEPLAN_RETURN_IF_ERROR(CheckInRange(
      "reserved_bytes", deployment.reserved_bytes.value_or(0), 0, kMaxFigure));
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("max_sequence_tokens",
                   deployment.max_sequence_tokens.value_or(1), 1, kMaxFigure));
  const int64_t sequences = deployment.max_sequences.value_or(1);
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("max_sequences", sequences, 1, kMaxSequences));
  const int64_t tokens =
      deployment.max_batched_tokens.value_or(kMaxBatchedTokens);
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("max_batched_tokens", tokens, 1, kMaxBatchedTokens));
  if (tokens >= sequences) return absl::OkStatus();
  return InvalidField(
      "max_batched_tokens",
      absl::StrFormat("is %d, but a step has a token for each sequence; set it "
                      "to at least max_sequences (%d)",
                      tokens, sequences));
}

absl::Status CheckDrafts(const Model& model, const Deployment& deployment) {
  constexpr int64_t kMaxDraftTokens = 16;
  if (!deployment.draft_tokens) return absl::OkStatus();
  const int64_t count = *deployment.draft_tokens;
  TILEPLAN_RETURN_IF_ERROR(
      CheckInRange("draft_tokens", count, 1, kMaxDraftTokens));
  const int64_t layer_count = model.mtp_layer_count;
  if (layer_count == 0)
    return InvalidField("draft_tokens",
                        "is set, which needs mtp to be set too");
  if (count <= layer_count || Divides(layer_count, count))
    return absl::OkStatus();
  return InvalidField(
      "draft_tokens",
      absl::StrFormat(
          "is %d; set it to a multiple of the model's %d MTP layers", count,
          layer_count));
}

// A description holds only for the engine, the GPU and the kernels that made
// it.
absl::Status CheckDescribed(const Description& description,
                            const Deployment& deployment) {
  TILEPLAN_RETURN_IF_ERROR(CheckAble(
      kDescriptionField, true, deployment.engine->layout.reads_descriptions));
  const Arch arch = deployment.device.arch;
  if (deployment.force_triton || deployment.aiter_moe == false ||
      deployment.mxfp4_alignment) {
    return InvalidField(kDescriptionField,
                        "is of the kernels that vLLM picks itself; leave "
                        "force_triton, aiter_moe and mxfp4_alignment unset");
  }
  if (arch == description.arch && deployment.aiter == description.aiter)
    return absl::OkStatus();
  const auto words = [](Arch each, bool aiter) {
    return absl::StrCat(InfoOf(each).name, aiter ? " with aiter" : "");
  };
  return InvalidField(
      kDescriptionField,
      absl::StrCat("is for ", words(description.arch, description.aiter),
                   ", and the deployment is on ", words(arch, deployment.aiter),
                   "; write one for it with `",
                   description.Command(InfoOf(arch).name, deployment.aiter),
                   "`"));
}

}  // namespace

absl::Status CheckRevision(absl::string_view revision) {
  static const auto* const kPattern = new RE2(R"(\w[\w./-]{0,127})");
  if (revision.empty() ||
      (RE2::FullMatch({revision.data(), revision.size()}, *kPattern) &&
       !absl::StrContains(revision, "..")))
    return absl::OkStatus();
  return InvalidField(
      "", absl::StrCat("is ", Quoted(revision),
                       "; give a branch, a tag or a commit, such as main"));
}

absl::Status CheckDeployment(const Model& model, const Deployment& deployment) {
  TILEPLAN_RETURN_IF_ERROR(
      Within("revision", CheckRevision(deployment.revision)));
  TILEPLAN_RETURN_IF_ERROR(CheckLayout(model, deployment));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAble("aiter", deployment.aiter, deployment.Platform().runs_aiter));
  TILEPLAN_RETURN_IF_ERROR(
      CheckAble("language_model_only", model.leaves_tower_out,
                deployment.engine->layout.leaves_towers_out));
  if (model.description)
    TILEPLAN_RETURN_IF_ERROR(CheckDescribed(*model.description, deployment));
  const Ranks ranks(model, deployment);
  if (deployment.aiter_moe == true && !ranks.aiter) {
    return InvalidField("aiter_moe", "is set, which needs aiter to be set too");
  }
  TILEPLAN_RETURN_IF_ERROR(
      CheckAble("fuse_shared_expert", model.routing.fused && !ranks.aiter_moe,
                deployment.engine->layout.fuses_without_aiter));
  if (deployment.force_triton && !InfoOf(deployment.device.arch).is_nvidia) {
    return InvalidField("force_triton",
                        "is only for NVIDIA's GPUs; on AMD's, the engine runs "
                        "Triton unless aiter is on");
  }
  TILEPLAN_RETURN_IF_ERROR(CheckLimits(deployment));
  TILEPLAN_RETURN_IF_ERROR(CheckDrafts(model, deployment));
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

}  // namespace tileplan::llm
