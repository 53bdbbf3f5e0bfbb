// Every answer that depends on the engine, as one value for each release. A
// release is the one before it with a few fields changed, in vllm/ or sglang/.

#ifndef TILEPLAN_SERVER_LLM_ENGINE_RULES_H_
#define TILEPLAN_SERVER_LLM_ENGINE_RULES_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/gemm/selector.h"
#include "server/hardware/architecture.h"
#include "server/llm/engine/backend.h"
#include "server/llm/engine/launch_command.h"
#include "server/llm/engine/settings.h"
#include "server/llm/engine/traits.h"
#include "server/llm/engine/workload.h"
#include "server/llm/model/model.h"

namespace tileplan::llm {

struct EngineRules;
struct Ranks;
struct Stage;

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
  Ability reads_descriptions;
  Ability leaves_towers_out;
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
  // With attention and the experts both spread over every rank of several
  // nodes, these cut nothing else, and send tokens only to their experts.
  ModelTypes wide_experts;
  bool replicas_span_nodes = false;  // Else each node's are a server apart.
  bool stages_straddle_nodes = false;
  bool pipelines_mtp = false;
  bool (*pipelines)(const Model& model) = nullptr;  // Null if all models do.
};

// What an engine's classes hold that the model does not call for.
struct HoldingRules {
  ModelTypes embedding_on_every_stage;
  ModelTypes head_on_every_stage;
  ModelTypes whole_embedding;            // Not cut by tensor parallelism.
  ModelTypes whole_embedding_in_groups;  // Once attention is split into some.
  ModelTypes whole_tower;
  ModelTypes no_tower;  // Unless the engine is asked to take images.
  ModelTypes tower_on_every_stage;
  bool holds_tables = false;  // Of n-grams. Else they are in the host's memory.
};

struct ExpertMultiples {
  int64_t input = 1;
  int64_t width = 1;
  int64_t unpadded_width =
      1;  // It refuses a width that is no multiple of this.
};

struct WeightRules {
  int64_t vocabulary_multiple = 1;
  // The experts' scale block or group shrinks to fit a rank's shape, to this.
  int64_t least_expert_block = 1;
  bool shrinks_blocks = true;             // Else only groups shrink.
  bool shrinks_both_block_sides = false;  // Else only the side that is cut.
  // What the sides of microscaled experts are rounded up to.
  ExpertMultiples (*mx_multiples)(const Ranks& ranks,
                                  const Format& format) = nullptr;
  bool pads_narrow_experts = false;  // To their model's `least_cut_width`.
  // The same for the width of experts that are loaded in 16 bits.
  int64_t (*plain_width_multiple)(const Ranks& ranks, Backend backend,
                                  int64_t width) = nullptr;
  // What a weight becomes as it is loaded. Null if it stays as it is.
  Format (*loaded_format)(const Ranks& ranks, const Matrix& matrix) = nullptr;
  // How it multiplies by that, if it is microscaled.
  Execution (*mx_execution)(const Ranks& ranks, const Format& format,
                            bool is_routed) = nullptr;
  // The value of --quantization that makes this of a 16-bit checkpoint.
  absl::string_view fp8_at_load;
  absl::string_view block_fp8_at_load;
  absl::string_view dense_mxfp4_at_load;
};

// Why the engine cannot run a model on some GPU, whatever the layout.
struct Refusal {
  enum class Cause : uint8_t { kFormat, kAttention, kModelType };

  Cause cause = Cause::kFormat;
  absl::string_view reason;        // Reads on from the engine's name.
  const Matrix* matrix = nullptr;  // Whose format is at fault, if one is.
};

struct SupportRules {
  std::optional<Refusal> (*refusal)(const Ranks& ranks) = nullptr;
  bool (*needs_aiter)(const Model& model, const EngineRules& engine,
                      Arch arch) = nullptr;
  ModelTypes unknown_types;
  ModelTypes
      own_code_types;  // It reads their configs only with the model's code.
  // The longest sequence that it takes, and the one that it takes unasked.
  int64_t (*longest_tokens)(const Positions& positions) = nullptr;
  int64_t (*usual_tokens)(const Positions& positions) = nullptr;
};

struct MemoryRules {
  StepLimits (*step_limits)(const Ranks& ranks,
                            const Settings& settings) = nullptr;
  // Of a GPU's memory, for the weights, the cache and what `reserve` gives.
  double (*share)(const Ranks& ranks, const Settings& settings) = nullptr;
  // Taken from that share for the features of images. Null if nothing is.
  int64_t (*image_cache_bytes)(const Model& model) = nullptr;
  // Tensors that loading leaves on a rank, beside the parameters.
  int64_t (*buffer_bytes)(const Ranks& ranks, const Stage& stage,
                          const StepLimits& limits) = nullptr;
  // The part of an overhead that comes out of the share.
  Overhead (*reserve)(const Ranks& ranks, const Settings& settings,
                      const Overhead& overhead) = nullptr;
  // What the engine may keep back beyond that, though no log shows it. May be
  // null.
  int64_t (*doubtful_bytes)(const Ranks& ranks, const Settings& settings,
                            const Overhead& overhead) = nullptr;
  // Settings that leave more to the cache, for when the defaults fail. They
  // keep whatever the user gave.
  Settings (*frugal_settings)(const Ranks& ranks, Settings settings) = nullptr;
  // Of a GPU's memory, what a launch keeps in hand for the estimate's error.
  double least_margin_share = 0;
  CacheFormat (*cache_format)(const Ranks& ranks) = nullptr;
  std::unique_ptr<CachePlanner> (*new_cache_planner)(const Ranks& ranks) =
      nullptr;
};

// Lengthens rows that are a multiple of `multiple_bytes`, so that they fall on
// different memory channels.
struct RowPadding {
  int64_t multiple_bytes = 1;
  int64_t added_bytes = 0;
  absl::string_view fp8_variable;  // Turns it off for dense FP8 weights.
  absl::string_view
      experts_variable;  // And for 16-bit experts, if it pads them.
};

// What decides a GEMM's backend.
struct GemmKind {
  Format format;                    // As it is multiplied on this GPU.
  bool lacks_instructions = false;  // So its activations are wider than asked.
  bool is_batched = false;
  bool has_shrunk_blocks = false;
};

// The engine's build for one vendor's GPUs.
struct PlatformRules {
  Ability runs_aiter;
  Backend (*dense_backend)(const Ranks& ranks, const GemmKind& gemm) = nullptr;
  Backend (*expert_backend)(const Ranks& ranks, const GemmKind& gemm) = nullptr;
  RowPadding row_padding;
  ModelTypes sequence_parallel;      // Beside those of LayoutRules.
  ModelTypes sequence_parallel_mlp;  // Under it, their dense MLP is whole too.
  bool cuts_latent_up = false;
  bool prefers_marlin_to_triton = false;  // For dense block FP8 on sm89.
  ModelTypes narrow_router;  // It stays in 16 bits, and is not widened to 32.
  // What its libraries take, on one GPU and once ranks talk to each other.
  int64_t (*library_bytes)(Arch arch, bool communicates) = nullptr;
  absl::string_view gptq_method = "gptq";  // As --quantization spells it.
  absl::string_view assumption_without_aiter;
  absl::string_view export_warning_without_aiter;
};

struct LaunchRules {
  absl::string_view command;  // The model's name follows it.
  // Fills in the environment, and returns the flags that all nodes share.
  Flags (*shared_flags)(const Ranks& ranks, const Settings& settings,
                        std::vector<std::string>& environment) = nullptr;
  void (*add_node_flags)(const Ranks& ranks, int64_t node,
                         Flags& flags) = nullptr;
  absl::string_view partition_variable;   // Gives each stage's layers.
  absl::string_view triton_experts_flag;  // Each takes the value "triton".
  absl::string_view triton_dense_flag;
};

struct ServingRules {
  // Whether requests go on decoding in a step that holds prompts.
  bool mixes_phases = false;
  // Whether its largest graph is below the requests that it will run.
  bool outgrows_graphs = false;
  int64_t usual_draft_tokens = 0;  // 0 means one for each MTP layer.
  // Measures a workload on a running server of this deployment.
  Flags (*benchmark)(const Ranks& ranks, const Workload& workload) = nullptr;
  // For a server that has only one phase.
  void (*add_duty_flags)(const Ranks& ranks, Duty duty, Flags& flags) = nullptr;
  // Their share of a GPU's memory, if it is not what the engine would otherwise
  // take.
  std::optional<double> separate_utilization;
  absl::string_view
      router_note;  // What such servers need beside their commands.
};

// Where the engine looks for the experts' configs.
struct FolderRules {
  absl::string_view variable;
  bool has_subfolders = false;
  bool hides_own_files = false;  // Else they serve where the folder has none.
  absl::string_view
      side_effect;  // Of setting the variable. It follows its name.
};

struct EngineRules {
  const PlatformRules& On(Arch arch) const;

  // How a config gets to the backend, or why none does.
  std::string ConfigNote(const BackendInfo& backend) const;

  std::string WhyNoConfig(const BackendInfo& backend) const;  // For kFixed.

  // The value of --quantization that makes the planned scheme of the model's
  // files. Empty if they need none, or if the engine cannot.
  absl::string_view SchemeAtLoad(const Model& model) const;

  Engine engine = Engine::kVllm;
  absl::string_view name;     // "vLLM".
  absl::string_view package;  // "vllm".
  absl::string_view release;  // "0.35.0".
  SupportRules support;
  LayoutRules layout;
  HoldingRules holdings;
  WeightRules weights;
  MemoryRules memory;
  PlatformRules rocm;
  PlatformRules cuda;
  Baseline baseline = Baseline::kVllm;  // Its untuned Triton configs.
  LaunchRules launch;
  ServingRules serving;
  FolderRules folder;
  // What only the engine's own folder reads.
  VllmTraits vllm;
  SglangTraits sglang;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_ENGINE_RULES_H_
