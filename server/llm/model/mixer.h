// What mixes a layer's tokens: attention, or whatever takes its place.

#ifndef TILEPLAN_SERVER_LLM_MODEL_MIXER_H_
#define TILEPLAN_SERVER_LLM_MODEL_MIXER_H_

#include <cstdint>
#include <optional>

#include "server/llm/model/size.h"

namespace tileplan::llm {

struct Mixer {
  enum class Kind : uint8_t {
    kFull,        // Each token attends to all before it.
    kWindowed,    // To the last `span_tokens`.
    kChunked,     // To those in its own chunk of `span_tokens`.
    kLatent,      // To all, through one cached vector that the heads share.
    kSparse,      // The same, but to the `span_tokens` that an indexer picks.
    kCompressed,  // To a window of `span_tokens`, and to summaries of the rest.
    kLinear,      // A state of fixed size stands for all that came before,
    kStateSpace,  // as it does here.
  };

  // Scores every token with small heads of its own, whose keys it caches.
  struct Indexer {
    int64_t head_count = 0;
    int64_t head_size = 0;
    int64_t pick_count = 0;  // Of tokens, or of summaries.
  };

  // Each head has a matrix of `key_size` x `value_size`, behind a convolution.
  struct State {
    int64_t element_bytes = 0;
    Size convolved;  // Channels.
    int64_t taps = 0;
  };

  Kind kind = Kind::kFull;
  Layers layers;
  Size heads;
  Size kv_heads;         // Whose keys and values are cached. 0 if none are.
  int64_t key_size = 0;  // These two are of one head.
  int64_t value_size = 0;
  int64_t span_tokens = 0;  // 0 if there is no limit, or the config gives none.
  int64_t latent_size = 0;  // With its rotary part.
  int64_t tokens_per_summary = 0;  // 0 if the layer keeps none.
  std::optional<Indexer> indexer;  // A sparse layer with none borrows one.
  std::optional<State> state;
};

// What one layer keeps on one rank.
struct LayerCache {
  int64_t elements_per_token = 0;  // In the KV cache's type.
  int64_t index_bytes_per_token = 0;
  int64_t state_bytes_per_sequence = 0;
};

// On one of `ways` ranks. All zeros for kCompressed, whose cache is not known.
LayerCache CacheOf(const Mixer& mixer, int64_t ways);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_MIXER_H_
