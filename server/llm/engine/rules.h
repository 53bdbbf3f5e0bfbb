// Every answer that depends on the engine, as one value for each release. A
// release is the one before it with a few fields changed, in vllm/ or sglang/.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_RULES_H_
#define TILEPLAN_SERVER_LLM_ENGINE_RULES_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "absl/strings/string_view.h"
#include "server/hardware/architecture.h"
#include "server/llm/engine/backend.h"
#include "server/llm/engine/launch_command.h"
#include "server/llm/model/model.h"

namespace tileplan::llm {

// Only export/ and the conversion of a request may ask for this.
enum class Engine : uint8_t { kVllm, kSglang };

// Something that only some engines can do.
struct Ability {
  explicit operator bool() const { return refusal.empty(); }

  absl::string_view refusal;  // Reads on from the name of the request's field.
};

// The `model_type`s that an engine treats in some special way.
struct ModelTypes {
  bool Has(const Model& model) const {
    return std::ranges::count(types, model.type) > 0;
  }

  std::span<const absl::string_view> types;
};

struct LayoutRules {
  Ability sizes_expert_parallelism;  // Else it takes every rank of a stage.
  Ability splits_attention;          // Into data-parallel groups of its own.
  Ability fuses_without_aiter;       // The shared expert, with the routed ones.
  bool replicas_share_experts = false;
  bool deals_experts_unevenly = false;
  // Layers that are left over are dealt backwards, from the last stage or, if
  // this is set, from the one before it.
  bool spares_last_stage = false;
  // Each rank takes its own tokens to a whole shared expert, once expert,
  // tensor and data parallelism come together.
  ModelTypes sequence_parallel;
  ModelTypes never_split_attention;
  ModelTypes always_cut_tower;  // The others can keep a vision tower whole.
  absl::string_view cut_tower_warning;  // For when its heads do not divide.
};

struct WeightRules {
  int64_t vocabulary_multiple = 1;
  // The experts' scale block or group shrinks to fit a rank's shape, to this.
  int64_t least_expert_block = 1;
  bool shrinks_both_block_sides = false;  // Else only the side that is cut.
  absl::string_view shrunk_blocks_warning;
  // What the sides of MXFP4 experts are rounded up to.
  int64_t (*mxfp4_multiple)(Activation activation, Arch arch) = nullptr;
  // The same for the width of 16-bit experts on aiter. Null if there is none.
  int64_t (*aiter_width_multiple)(int64_t width) = nullptr;
};

// Lengthens rows that are a multiple of `multiple_bytes`, so that they fall on
// different memory channels.
struct RowPadding {
  int64_t multiple_bytes = 1;
  int64_t added_bytes = 0;
  absl::string_view fp8_variable;      // Turns it off for dense FP8 weights.
  absl::string_view experts_variable;  // And for 16-bit experts.
};

// What decides a GEMM's backend.
struct GemmKind {
  Format format;                    // As it is multiplied on this GPU.
  bool lacks_instructions = false;  // So its activations are wider than asked.
  bool is_batched = false;
  bool has_shrunk_blocks = false;
  bool aiter = false;  // Whether it is switched on for this kind of GEMM.
};

// The engine's build for one vendor's GPUs.
struct PlatformRules {
  Ability runs_aiter;
  Backend (*dense_backend)(const GemmKind& gemm) = nullptr;
  Backend (*expert_backend)(const GemmKind& gemm) = nullptr;
  RowPadding row_padding;
  absl::string_view assumption_without_aiter;
  absl::string_view export_warning_without_aiter;
};

struct LaunchRules {
  absl::string_view command;      // The model's name follows it.
  double memory_utilization = 1;  // Unless the user gives one.
  void (*add_flags)(const LaunchNeeds& needs, LaunchCommand& command) = nullptr;
  absl::string_view partition_variable;  // Gives each stage's layers.
};

// Where the engine looks for the experts' configs.
struct FolderRules {
  absl::string_view variable;
  bool has_subfolders = false;
  bool hides_own_files = false;  // Else they serve where the folder has none.
};

struct EngineRules {
  const PlatformRules& On(Arch arch) const;

  // How a config gets to the backend, or why none does.
  std::string ConfigNote(const BackendInfo& backend) const;

  Engine engine = Engine::kVllm;
  absl::string_view name;        // "vLLM".
  absl::string_view package;     // "vllm".
  absl::string_view release;     // "0.35.0".
  absl::string_view assumption;  // For every plan, unless it is empty.
  LayoutRules layout;
  WeightRules weights;
  PlatformRules rocm;
  PlatformRules cuda;
  LaunchRules launch;
  FolderRules folder;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_RULES_H_
