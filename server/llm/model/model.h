// A language model's tensors, before any engine, GPU or layout is chosen.

#ifndef TILEPLAN_SERVER_LLM_MODEL_MODEL_H_
#define TILEPLAN_SERVER_LLM_MODEL_MODEL_H_

#include <cstdint>
#include <memory>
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
  kLatentUp,  // Brings narrow experts' output back, and only some engines cut
              // it.
};

inline bool IsRouted(Role role) {
  return role == Role::kExpertUp || role == Role::kExpertDown;
}

// What a quantised checkpoint does with a weight that no list names.
enum class Precision : uint8_t {
  kQuantized,
  kFp8Only,
  kHead,
  k16Bit,
  kFloat32
};

enum class Split : uint8_t { kWhole, kColumn, kRow };

// What an engine made of a weight on one rank, in place of tileplan's rules.
struct Built {
  Split split = Split::kWhole;
  int64_t bytes = 0;  // Of one layer's, or one expert's.
  Execution execution = Execution::kNative;
  bool is_listed = true;  // Else it is another use of the embedding.
};

// A weight of n outputs and k inputs. At most one side has parts.
struct Matrix {
  std::string name;  // vLLM's, made the same across families.
  Role role = Role::kAttention;
  Size n;
  Size k;
  // Its names within a layer, in checkpoints and in engines. The engines' comes
  // first.
  std::vector<std::string> modules;
  // The checkpoint's weights that an engine stacks, and needs to be stored
  // alike.
  std::vector<std::string> pieces;
  Precision precision = Precision::kQuantized;
  bool fused = false;  // Several of the checkpoint's weights, stacked along n.
  bool bias = false;
  Size groups = 1;  // Slices of n, each with an input of its own.
  // Latent attention decodes with this weight as two GEMMs for each group. This
  // many of a group's rows make its keys, and the rest its values.
  int64_t absorbed_key_rows = 0;
  Layers layers;
  Format format;
  std::optional<Built> built;  // Then its sides are already a rank's.

  // How ranks would share it.
  Split Cut() const {
    if (built) return built->split;
    return !n.parts.empty()   ? Split::kColumn
           : !k.parts.empty() ? Split::kRow
                              : Split::kWhole;
  }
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
  kOther,
  kSitu,  // Kimi-K3's.

};

struct Routing {
  int64_t expert_count = 0;  // 0 in a dense model.
  int64_t experts_per_token = 0;
  std::string key;  // Of `expert_count`.
  bool gated = true;
  // Shared experts of the routed ones' shape, which an engine can run as such.
  int64_t fusable_count = 0;
  bool fused = false;
  int64_t least_cut_width = 1;  // vLLM pads a rank's part of an expert to this.
};

struct Description;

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
  std::vector<Mixer> mixers;
  // The layers that need an earlier one's cache, so that no stage can start
  // there.
  Layers dependent_layers;
  // Tables of n-grams, of `table_bytes` each, which engines may keep off the
  // GPUs.
  Layers table_layers;
  int64_t table_bytes = 0;
  // What a checkpoint may call the list of layers.
  std::vector<std::string> layer_paths = {"model.layers."};
  Checkpoint checkpoint;
  bool is_multimodal = false;  // The language model is one part of its config.
  std::optional<Tower> tower;
  int64_t encoder_parameter_count = 0;  // Even if it is left unloaded,
  bool leaves_tower_out = false;        // as this asks.
  bool has_own_code = false;  // Its config points to Python files beside it.
  std::vector<std::string> assumptions;  // Made in reading it.
  // Of the text model as published: no padding and no MTP layer.
  int64_t parameter_count = 0;

  // Set if an engine described the model. Each layout then has a Model of its
  // own, which Ranks looks up, and whose pointer here does not own.
  std::shared_ptr<const Description> description;
  int64_t built_buffer_bytes = 0;
};

// The model of a checkpoint whose MLP width `key` was padded to `value`.
Model WithWidth(Model model, const std::string& key, int64_t value);

// As an engine loads it for text alone.
Model WithoutTower(Model model);

int64_t CountParameters(const Model& model);

bool HasMixer(const Model& model, Mixer::Kind kind);
bool HasState(const Model& model);
// Whether some layer's keys and values are one vector that the heads share.
bool HasLatents(const Model& model);
bool HasIndexer(const Model& model);

// Whether layers read summaries that an earlier one keeps, as in DeepSeek-V4.1.
inline bool SharesSummaries(const Model& model) {
  return model.type == "deepseek_v41_text";
}

bool Stores(const Model& model, StoredType type);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_MODEL_H_
