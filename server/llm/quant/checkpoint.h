// What engines look at in a checkpoint, beside the formats of its weights.

#ifndef TILEPLAN_SERVER_LLM_QUANT_CHECKPOINT_H_
#define TILEPLAN_SERVER_LLM_QUANT_CHECKPOINT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace tileplan::llm {

// A format for the whole model, in place of what its files say.
enum class QuantizationOverride : uint8_t {
  kNone,
  kFp8,
  kFp8Block,
  kMxfp4,
  kInt4,
};

struct Checkpoint {
  // How the model's files differ from the scheme that is planned.
  enum class Source : uint8_t { kSame, kUnquantized, kOtherScheme };

  // Of the inputs of FP8 weights.
  enum class InputScales : uint8_t { kDynamic, kStatic, kUnstated };

  absl::string_view method;  // Its dialect's. Empty if it is not quantised.
  InputScales input_scales = InputScales::kDynamic;
  bool reorders_groups = false;  // GPTQ's `desc_act`.
  bool is_sparse = false;        // Two of every four weights are stored.
  bool is_packed = false;        // compressed-tensors' `pack-quantized`.
  bool is_mixed = false;         // ModelOpt's MIXED_PRECISION.
  bool prefers_fp8_cache = false;
  bool is_in_own_file = false;          // ModelOpt's hf_quant_config.json.
  bool own_file_has_fp8_cache = false;  // Though the config has the scheme.
  bool is_unnamed = false;  // By the config, so the engine must be told.
  // Why no engine loads it, whatever the GPU. It reads on from the engine's
  // name.
  std::string flaw;
  Source source = Source::kSame;
  std::optional<QuantizationOverride> requested;  // Unless `source` is kSame.
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_QUANT_CHECKPOINT_H_
