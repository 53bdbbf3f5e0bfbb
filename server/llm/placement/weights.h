// The weights that one rank holds under a legal layout.

#ifndef TILEPLAN_SERVER_LLM_PLACEMENT_WEIGHTS_H_
#define TILEPLAN_SERVER_LLM_PLACEMENT_WEIGHTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/llm/engine/ranks.h"

namespace tileplan::llm {

// The engine applies all of these as it loads the checkpoint.
struct Padding {
  enum class Kind : uint8_t {
    kVocabulary,
    kMxfp4Experts,
    kAiterExperts,
    kFlashInferExperts,
    kOtherExperts,
    kRowStride,  // Leaves the shape as it is.
  };

  Kind kind;
  int64_t bytes = 0;  // Part of the weight's.
  std::string description;
};

struct Weight {
  std::string name;
  Role role = Role::kAttention;
  int64_t n = 0;  // After the engine's padding.
  int64_t k = 0;
  int64_t unpadded_n = 0;
  int64_t unpadded_k = 0;
  int64_t expert_count = 0;  // Local, with fused shared ones. 0 if dense.
  int64_t layer_count = 0;
  Split split = Split::kWhole;
  int64_t shard_count = 1;
  Format format;  // With the block or group in use.
  StoredType asked_activation = StoredType::kBf16;  // By the checkpoint.
  Execution execution = Execution::kNative;
  bool is_listed = true;  // These two are as in Built.
  std::optional<int64_t> built_bytes;
  bool refined_blocks = false;  // FP8 blocks smaller than the checkpoint's.
  bool bias = false;
  int64_t group_count = 1;  // These two are as in Matrix.
  int64_t absorbed_key_rows = 0;
  bool tied = false;  // Stored as the embedding, so it takes no bytes.
  // For all its layers and experts, with scales and padding but no bias.
  int64_t bytes = 0;
  std::vector<Padding> paddings;
};

// Distinct weights, in the model's order, with the embedding if it is there.
std::vector<Weight> WeightsOf(const Ranks& ranks, const Stage& stage,
                              int64_t expert_count);

// Those of every stage at once, as the ranks with most experts hold them.
std::vector<Weight> WholeModelWeights(const Ranks& ranks);

// Of one layer's or one expert's, on the GPU.
int64_t LoadedBytes(const Weight& weight, int64_t n, int64_t k);

int64_t PaddedVocabSize(const EngineRules& engine, int64_t vocab_size);

// The scale block or group that experts of this per-rank shape run with. The
// engine shrinks the checkpoint's until it divides the shape.
int64_t ExpertBlockInUse(const Format& format, int64_t width,
                         int64_t input_size);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_PLACEMENT_WEIGHTS_H_
