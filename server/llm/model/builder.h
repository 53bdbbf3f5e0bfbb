// What a family's file describes its model with: the keys that most configs
// share, and the blocks that most models are made of.

#ifndef TILEPLAN_SERVER_LLM_MODEL_BUILDER_H_
#define TILEPLAN_SERVER_LLM_MODEL_BUILDER_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/llm/config/config_reader.h"
#include "server/llm/model/model.h"
#include "server/llm/model/windows.h"

namespace tileplan::llm {

// Values that a family's config class supplies when the file leaves them out.
struct Defaults {
  int64_t position_count = 0;
  double rotary_share = 1;
  std::optional<int64_t> layer_count;
  std::optional<int64_t> hidden_size;
  std::optional<int64_t> head_count;
  std::optional<int64_t> kv_head_count;
  std::optional<int64_t> head_size;
  std::optional<int64_t> mlp_width;
  std::optional<int64_t> vocab_size;
  bool tied = false;
};

// Multi-head or grouped-query attention.
struct Attention {
  Extent heads;
  Extent kv_heads;
  int64_t head_size = 0;
  std::optional<int64_t> value_size;  // Unset means `head_size`.
  // Of an indexer that is fused in, with a query for each KV head and one key.
  int64_t index_size = 0;
  int64_t rotary_size = 0;  // 0 if positions are not rotary.
  bool qkv_bias = false;
  bool output_bias = false;
  bool qk_norm = false;
  bool output_gate = false;  // Doubles q.
  std::string module = "self_attn";
  Window window;
};

struct Mlp {
  Extent width;
  std::string module = "mlp";
  bool gated = true;
  bool bias = false;
};

struct RoutedExperts {
  Extent width;
  std::string module = "mlp";  // The parent of the experts and the router.
  std::string router = "gate";
  Precision router_precision = Precision::k16Bit;
  std::optional<int64_t> input_size;  // Unset means the hidden size.
  bool gated = true;
  bool bias = false;
};

// Errors collect in the config's status. Adding to no layers adds nothing.
class ModelBuilder {
 public:
  // `with_mtp` is whether the caller wants the layers of AddMtpLayers.
  ModelBuilder(ConfigReader config, const Defaults& defaults, bool with_mtp);

  const ConfigReader& config() const { return config_; }
  Model& model() { return model_; }
  int64_t hidden_size() const { return model_.hidden_size; }

  Layers All() const;

  template <typename Predicate>
  Layers Where(Predicate holds) const {
    Layers layers;
    for (int64_t i = 0; i < model_.layer_count + model_.mtp_layer_count; ++i) {
      layers[i] = holds(i);
    }
    return layers;
  }

  // Reads a list with a word for each layer. Returns the layers of each word.
  std::vector<Layers> LayersByWord(
      absl::string_view key,
      std::initializer_list<absl::string_view> words) const;

  // From a list with a 1 or a 0 for each layer.
  Layers LayersMarked(const ConfigReader& section, absl::string_view key) const;

  // From a list of their numbers, which count from `first`.
  Layers LayersListed(const ConfigReader& section, absl::string_view key,
                      int64_t first = 0) const;

  // Whether a list with `size` entries covers the layers, as it must.
  bool CoversLayers(absl::string_view key, size_t size) const;

  Extent ReadExtent(Extent::Kind kind, absl::string_view key,
                    std::optional<int64_t> fallback = std::nullopt) const;
  Extent ReadWidth(absl::string_view key) const;
  Extent ReadHeads() const;
  Attention ReadAttention() const;
  Extent ReadMlpWidth() const;
  bool HasExperts() const;

  void Add(const Layers& layers, Matrix matrix);
  void AddMixer(const Layers& layers, Mixer mixer);
  void AddParameters(const Layers& layers, Size size);
  // Norms over the hidden size, `count` in each layer.
  void AddNorms(const Layers& layers, int64_t count);
  void AddAttention(const Layers& layers, const Attention& attention);
  void AddMlp(const Layers& layers, const Mlp& mlp);
  // The usual one, of `intermediate_size`.
  void AddMlp(const Layers& layers);
  void AddSharedExpert(const Layers& layers, const Mlp& mlp);
  // With their router.
  void AddExperts(const Layers& layers, const RoutedExperts& experts);
  // For a family whose MTP layer is one more decoder layer. Call it first.
  void AddMtpLayers();
  // Layers share one table if they would make the same.
  void AddRotaryTable(int64_t size);

  // Adds the embedding, the last norm and lm_head.
  Model Finish() &&;

 private:
  absl::string_view ExpertCountKey() const;
  void AddFeedForward(const Layers& layers, const Mlp& mlp, Role role,
                      const std::string& name_prefix);

  ConfigReader config_;
  Defaults defaults_;
  bool with_mtp_;
  Model model_;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_BUILDER_H_
