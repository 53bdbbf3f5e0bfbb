// A language model's tensors, before any engine, GPU or layout is chosen.

#ifndef TILEPLAN_SERVER_LLM_MODEL_MODEL_H_
#define TILEPLAN_SERVER_LLM_MODEL_MODEL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/llm/model/mixer.h"
#include "server/llm/model/positions.h"
#include "server/llm/model/size.h"
#include "server/llm/model/tower.h"
#include "server/llm/quant/checkpoint.h"
#include "server/llm/quant/format.h"

namespace tileplan::llm {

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
  Format format;
};

// 16-bit parameters that are no GEMM's weight: norms, convolutions and the
// like. Their parts are shared as attention's are.
struct Parameters {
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

// ReadModel bounds the sizes, so that no sum of a model's bytes can overflow.
struct Model {
  std::string type;  // The language model's `model_type`.
  int64_t layer_count = 0;
  int64_t mtp_layer_count = 0;  // Planned ones. They join the last stage.
  int64_t hidden_size = 0;
  int64_t vocab_size = 0;
  Positions positions;
  std::vector<RotaryTable> rotary_tables;
  StoredType dtype = StoredType::kBf16;  // Of activations.
  Activation activation = Activation::kSilu;
  bool tied = false;  // Whether lm_head is the embedding.
  Routing routing;
  std::vector<Matrix> matrices;
  std::vector<Parameters> parameters;
  std::vector<Mixer> mixers;  // A layer has at most one.
  // What a checkpoint may call the list of layers.
  std::vector<std::string> layer_paths = {"model.layers."};
  Checkpoint checkpoint;
  bool is_multimodal = false;  // The language model is one part of its config.
  std::optional<Tower> tower;
  bool has_own_code = false;  // Its config points to Python files beside it.
  std::vector<std::string> assumptions;  // Made in reading it.
  // Of the text model as published: no padding and no MTP layer.
  int64_t parameter_count = 0;
};

// The model of a checkpoint whose MLP width `key` was padded to `value`.
Model WithWidth(Model model, const std::string& key, int64_t value);

int64_t CountParameters(const Model& model);

bool HasMixer(const Model& model, Mixer::Kind kind);
bool HasState(const Model& model);
// Whether some layer's keys and values are one vector that the heads share.
bool HasLatents(const Model& model);
bool HasIndexer(const Model& model);
bool Stores(const Model& model, StoredType type);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_MODEL_H_
