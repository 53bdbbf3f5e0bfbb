// The names of the rules, and the sentence for each breach.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/enum_values.h"
#include "server/llm/model/description.h"
#include "server/llm/placement/breaches.h"

namespace tileplan::llm {
namespace {

std::string DescribeCount(const Breach& breach) {
  const Extent& extent = *breach.extent;
  std::string text =
      absl::StrCat(extent.key, " is ", extent.count / extent.key_factor);
  if (extent.key_factor > 1) {
    absl::StrAppend(&text, ", or ", extent.count, " for all shared experts");
  }
  if (breach.value != extent.count) {
    absl::StrAppend(&text, ", padded to ", breach.value);
  }
  absl::StrAppend(&text, ", which ", breach.ways, " ranks cannot share evenly");
  if (breach.rule == Rule::kKvHeads && breach.ways > breach.value) {
    absl::StrAppend(&text, extent.copies
                               ? ", nor copy evenly"
                               : ", and this model's are never copied");
  }
  return text;
}

std::string DescribeShape(const Breach& breach, absl::string_view divisor) {
  std::string text = absl::StrFormat("%s has %s = %d", breach.subject,
                                     breach.along_k ? "K" : "N", breach.value);
  if (breach.ways > 1) {
    absl::StrAppend(&text, " on each of ", breach.ways, " ranks");
  }
  if (breach.extent != nullptr) {
    absl::StrAppend(&text, " (", breach.extent->key, " is ",
                    breach.extent->count / breach.extent->key_factor, ")");
  }
  return absl::StrCat(text, ", which is not a multiple of ", breach.divisor,
                      ", ", divisor);
}

std::string DescribeSplit(const Breach& breach) {
  constexpr size_t kMostShown = 16;
  std::vector<int64_t> starts;
  for (int64_t layer = 1;
       layer < breach.model->layer_count && starts.size() < kMostShown;
       ++layer) {
    if (!breach.model->dependent_layers[layer]) starts.push_back(layer);
  }
  return absl::StrFormat(
      "a stage would start at layer %d, which reads an earlier layer's cache; "
      "with layer_partition, "
      "start each stage at one of the layers %s",
      breach.value, absl::StrJoin(starts, ", "));
}

std::string DescribeVerdict(const Breach& breach) {
  if (breach.model == nullptr)
    return "data_parallel is above 1, and a description does not say how "
           "replicas share experts";
  if (!breach.reason.empty())
    return absl::StrCat("vLLM refused this layout as it was described: ",
                        breach.reason);
  const Description& description = *breach.model->description;
  return absl::StrFormat(
      "the description has no layout with tensor_parallel %d; add it with `%s "
      "--tp %d`",
      breach.value,
      description.Command(InfoOf(description.arch).name, description.aiter),
      breach.value);
}

}  // namespace

absl::string_view RuleName(Rule rule) {
  static constexpr absl::string_view kNames[] = {"HEADS",
                                                 "KV_HEADS",
                                                 "GROUPS",
                                                 "MLP_WIDTH",
                                                 "EXPERT_WIDTH",
                                                 "VOCABULARY",
                                                 "SCALE_BLOCK",
                                                 "EXPERT_SCALE_BLOCK",
                                                 "QUANT_GROUP",
                                                 "EXPERT_QUANT_GROUP",
                                                 "PACKING",
                                                 "EXPERT_COUNT",
                                                 "EXPERT_PARALLEL_SIZE",
                                                 "NO_EXPERTS",
                                                 "ATTENTION_GROUPS",
                                                 "PIPELINE_DEPTH",
                                                 "PIPELINE_MODEL",
                                                 "PIPELINE_MTP",
                                                 "PIPELINE_SPLIT",
                                                 "DESCRIPTION",
                                                 "TOWER_HEADS",
                                                 "WHOLE_NODES",
                                                 "REPLICA_NODES",
                                                 "SEQUENCE_LENGTH",
                                                 "CHECKPOINT",
                                                 "SPARSE_ATTENTION",
                                                 "MODEL_TYPE"};
  static_assert(HasRowForEach<Rule>(kNames));
  return kNames[static_cast<int>(rule)];
}

std::string Describe(const Breach& breach) {
  switch (breach.rule) {
    case Rule::kHeads:
    case Rule::kKvHeads:
    case Rule::kGroups:
    case Rule::kMlpWidth:
    case Rule::kExpertWidth:
    case Rule::kVocabulary:
      return DescribeCount(breach);
    case Rule::kScaleBlock:
      return DescribeShape(breach, "its FP8 scale block");
    case Rule::kExpertScaleBlock:
      return DescribeShape(breach, "the smallest FP8 scale block for experts");
    case Rule::kQuantGroup:
      return DescribeShape(breach, "its quantisation group");
    case Rule::kExpertQuantGroup:
      return DescribeShape(breach, "the smallest group for experts");
    case Rule::kPacking:
      return DescribeShape(breach, "the integers packed in a word");
    case Rule::kExpertCount:
      return absl::StrFormat("%s is %d, which %s cannot deal into %d parts",
                             breach.subject, breach.value, breach.engine_name,
                             breach.divisor);
    case Rule::kExpertParallelSize:
    case Rule::kAttentionGroups:
      return absl::StrFormat(
          "%s is %d, which does not divide tensor_parallel (%d)",
          breach.subject, breach.divisor, breach.value);
    case Rule::kNoExperts:
      return "expert_parallel is set, but the model has no experts";
    case Rule::kPipelineDepth:
      return absl::StrFormat(
          "pipeline_parallel is %d, but the model has only %d layers",
          breach.value, breach.divisor);
    case Rule::kPipelineModel:
      return absl::StrCat("pipeline_parallel is above 1, but ",
                          breach.engine_name,
                          " has no pipeline for this model");
    case Rule::kPipelineMtp:
      return absl::StrCat("pipeline_parallel is above 1, but ",
                          breach.engine_name,
                          " does not run mtp with a pipeline");
    case Rule::kPipelineSplit:
      return DescribeSplit(breach);
    case Rule::kDescription:
      return DescribeVerdict(breach);
    case Rule::kTowerHeads:
      return absl::StrFormat(
          "the vision tower has %d heads, which %d ranks cannot share evenly, "
          "and the engine cannot keep it whole",
          breach.value, breach.divisor);
    case Rule::kWholeNodes:
      return absl::StrFormat(
          "the layout takes %d GPUs, which is not a whole number of nodes of "
          "%d (gpus_per_node)",
          breach.value, breach.divisor);
    case Rule::kReplicaNodes:
      return absl::StrFormat(
          "a %s takes %d GPUs, which neither fill whole nodes of %d "
          "(gpus_per_node) nor share one evenly",
          breach.reason, breach.value, breach.divisor);
    case Rule::kSequenceLength:
      return absl::StrFormat(
          "max_sequence_tokens is %d, but the engine takes no more than the "
          "model's own %d",
          breach.value, breach.divisor);
    case Rule::kCheckpoint:
    case Rule::kSparseAttention:
    case Rule::kModelType:
      return absl::StrCat(
          breach.engine_name, " ", breach.reason,
          breach.matrix == nullptr
              ? ""
              : absl::StrCat(" (", breach.matrix->name, " has ",
                             Describe(breach.matrix->format), ")"));
  }
  __builtin_unreachable();
}

}  // namespace tileplan::llm
