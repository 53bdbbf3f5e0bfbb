// A language model's tensors, before any layout is chosen.
//
// Each side of a weight is a sum of counts that ranks share out, such as heads,
// times what one of them takes. So one description gives the shapes of every
// layout, and also its rules: each such count must divide.

#ifndef TILEPLAN_SERVER_LLM_MODEL_H_
#define TILEPLAN_SERVER_LLM_MODEL_H_

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/base/data_type.h"
#include "server/llm/scheme.h"

namespace tileplan::llm {

inline constexpr int64_t kMaxLayers = 1024;
inline constexpr int64_t kMaxMtpLayers = 64;

// A set of layers. Those for multi-token prediction follow the model's own.
using Layers = std::bitset<kMaxLayers + kMaxMtpLayers>;

// Layers `first` to `end`, without `end`.
Layers LayerRange(int64_t first, int64_t end);

// A count that ranks share out evenly.
struct Extent {
  enum class Kind : uint8_t { kHeads, kKvHeads, kGroups, kWidth, kVocabulary };

  Kind kind = Kind::kWidth;
  std::string key;  // Its path in the config.
  int64_t count = 1;
  int64_t key_factor = 1;  // `count` is this times the key's value.
  bool copies = false;     // Ranks that outnumber it hold a copy each.
};

// Written as arithmetic: `heads * head_size + 64`.
struct Size {
  struct Part {
    Extent extent;
    int64_t each = 1;
  };

  Size(int64_t whole = 0) : fixed(whole) {}                  // NOLINT
  Size(const Extent& extent) : parts{{.extent = extent}} {}  // NOLINT

  // On one of `ways` ranks; rounded up, if a count does not divide.
  int64_t On(int64_t ways) const;

  int64_t fixed = 0;
  std::vector<Part> parts;
};

Size operator+(Size a, const Size& b);
Size operator*(Size size, int64_t factor);

// Decides which ranks share a tensor, and which tokens reach it.
enum class Role : uint8_t {
  kEmbedding,
  kAttention,  // And whatever takes its place, such as a state-space mixer.
  kMlp,
  kRouter,  // And the other whole weights beside the experts.
  kSharedExpert,
  kExpertUp,
  kExpertDown,
  kHead,
};

inline bool IsRouted(Role role) {
  return role == Role::kExpertUp || role == Role::kExpertDown;
}

// What a quantised checkpoint does with a weight that no list names.
enum class Precision : uint8_t { kQuantized, kFp8Only, k16Bit, kFloat32 };

// A weight of n outputs and k inputs. At most one side has parts.
struct Matrix {
  std::string name;  // vLLM's, made the same across families.
  Role role = Role::kAttention;
  Size n;
  Size k;
  // Its names within a layer, in checkpoints and in engines.
  std::vector<std::string> modules;
  Precision precision = Precision::kQuantized;
  bool fused = false;  // Several of the checkpoint's weights, stacked along n.
  bool bias = false;
  Size groups = 1;  // Slices of n, each with an input of its own.
  // Latent attention decodes with this weight as two GEMMs for each group. This
  // many of a group's rows make its keys, and the rest its values.
  int64_t absorbed_key_rows = 0;
  Layers layers;
  Scheme scheme;
};

// Memory that is no GEMM's weight. Its parts are shared as attention's are.
struct Buffer {
  enum class Kind : uint8_t {
    kParameters,     // 16-bit elements: norms, convolutions and the like.
    kCacheElements,  // For each token, in the KV cache's type.
    kCacheBytes,     // For each token.
    kStateBytes,     // For each sequence.
  };

  Kind kind = Kind::kParameters;
  Size size;
  Layers layers;
};

enum class Activation : uint8_t {
  kSilu,
  kGelu,
  kRelu2,
  kClampedSwiglu,
  kOther
};

struct Routing {
  int64_t expert_count = 0;  // 0 in a dense model.
  int64_t experts_per_token = 0;
  std::string key;  // Of `expert_count`.
  bool gated = true;
  // Shared experts of the routed ones' shape, which an engine can run as such.
  int64_t fusable_count = 0;
  bool fused = false;
};

// How engines treat a family, where that differs between families.
struct Habits {
  // vLLM gives each rank its own tokens and a whole shared expert, once expert,
  // tensor and data parallelism come together.
  bool sequence_parallel_experts = false;
  bool sglang_data_parallel_attention = true;
  bool can_replicate_vision_tower = true;
};

// ReadModel bounds the sizes, so that no sum of a model's bytes can overflow.
struct Model {
  std::string type;  // The language model's `model_type`.
  int64_t layer_count = 0;
  int64_t mtp_layer_count = 0;  // Planned ones. They join the last stage.
  int64_t hidden_size = 0;
  std::optional<int64_t> max_positions;
  DataType dtype = DataType::kBf16;  // Of activations.
  Activation activation = Activation::kSilu;
  bool tied = false;  // Whether lm_head is the embedding.
  Routing routing;
  Habits habits;
  std::vector<Matrix> matrices;
  std::vector<Buffer> buffers;
  bool cache_is_known = true;
  bool prefers_fp8_cache = false;
  bool quantized_at_load = false;
  bool has_vision_tower = false;
  std::optional<int64_t> vision_head_count;
  std::vector<std::string> assumptions;  // Made in reading it.
  // Of the text model as published: no padding and no MTP layer.
  int64_t parameter_count = 0;
};

// The model of a checkpoint whose MLP width `key` was padded to `value`.
Model WithWidth(Model model, const std::string& key, int64_t value);

int64_t CountParameters(const Model& model);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_H_
