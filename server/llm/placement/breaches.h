// What an engine demands of a layout before it will load the model.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_BREACHES_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_BREACHES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/llm/engine/ranks.h"

namespace tileplan::llm {

enum class Rule : uint8_t {
  kHeads,
  kKvHeads,
  kGroups,
  kMlpWidth,
  kExpertWidth,
  kVocabulary,
  kScaleBlock,
  kExpertScaleBlock,
  kQuantGroup,
  kExpertQuantGroup,
  kPacking,
  kExpertCount,
  kExpertParallelSize,
  kNoExperts,
  kAttentionGroups,
  kPipelineDepth,
  kPipelineModel,
  kPipelineMtp,
  kPipelineSplit,
  kDescription,
  kTowerHeads,
  kWholeNodes,
  kReplicaNodes,
  kSequenceLength,
  kCheckpoint,
  kSparseAttention,
  kModelType,
};

// "KV_HEADS". The names are part of the API.
absl::string_view RuleName(Rule rule);

// A broken rule: `value` should be a multiple of `divisor`, or for a few rules
// no more than it. It is cheap to make, and points into its model.
struct Breach {
  Rule rule;
  absl::string_view subject;  // A config key, a weight or a layout's field.
  int64_t value = 0;
  int64_t divisor = 1;
  const Matrix* matrix = nullptr;
  bool along_k = false;
  const Extent* extent = nullptr;  // What `value` was cut from, if anything.
  int64_t ways = 1;
  // A multiple for `extent`'s count that would keep the rule. 0 if none would.
  int64_t sufficient_multiple = 0;
  absl::string_view engine_name;  // Only if another engine would not mind.
  absl::string_view reason;       // As in Refusal, or what straddles nodes.
  const Model* model =
      nullptr;  // For the rules that need more of it to explain.

  bool IsSameAs(const Breach& other) const {
    return rule == other.rule && subject == other.subject;
  }
};

// A rule about a weight's per-rank shape is left out while that shape does not
// exist, because some count does not divide.
std::vector<Breach> FindBreaches(const Ranks& ranks);

// Whether no layout could mend it.
inline bool IsBeyondLayout(Rule rule) { return rule >= Rule::kSequenceLength; }

// The work that one such search takes.
inline int64_t BreachWork(const Model& model) {
  return 2 * std::ssize(model.matrices);
}

// One sentence, with the numbers.
std::string Describe(const Breach& breach);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_BREACHES_H_
