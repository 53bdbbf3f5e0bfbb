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
    int64_t tokens_per_key = 1;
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
  int64_t span_tokens = 0;         // 0 if there is no limit.
  int64_t latent_size = 0;         // With its rotary part.
  int64_t rotary_size = 0;         // That part.
  int64_t tokens_per_summary = 0;  // 0 if the layer keeps none.
  int64_t plain_index_size = 0;  // Of a 16-bit key that picks blocks of tokens.
  int64_t packed_block_tokens = 0;  // A description's, if pages stay unequal.
  std::optional<Indexer> indexer;   // A sparse layer with none borrows one.
  std::optional<State> state;
};

// What one layer keeps on one rank.
struct LayerCache {
  // A compressed layer keeps these for each token of its window, and again for
  // each summary. Its indexer keeps summaries alone.
  int64_t token_bytes = 0;
  int64_t index_bytes = 0;
  int64_t state_bytes = 0;  // For each sequence.
};

// How an engine stores it.
struct CacheFormat {
  bool fp8 = false;
  // FP8 latents come with their scales, and their rotary part in 16 bits.
  bool scaled_latents = false;
  bool fp4_index = false;
  bool fp8_plain_index = false;
  int64_t least_state_element_bytes = 2;
};

// On one of `ways` ranks.
LayerCache CacheOf(const Mixer& mixer, int64_t ways, const CacheFormat& format);

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_MODEL_MIXER_H_
