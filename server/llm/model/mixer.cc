#include "server/llm/model/mixer.h"

#include <algorithm>

#include "server/base/arithmetic.h"

namespace tileplan::llm {
namespace {

// FP8 keys and latents have a float32 scale for every 128.
int64_t ScaledFp8Bytes(int64_t size) { return size + 4 * size / 128; }

int64_t TokenBytes(const Mixer& mixer, int64_t ways,
                   const CacheFormat& format) {
  const int64_t plain_size = mixer.latent_size - mixer.rotary_size;
  if (mixer.kind == Mixer::Kind::kCompressed) {
    // Always FP8, with 8 bytes of scales: 584 in all, in both engines.
    return plain_size + 2 * mixer.rotary_size + 8;
  }
  if (mixer.kind == Mixer::Kind::kSparse && format.fp8 &&
      format.scaled_latents) {
    return ScaledFp8Bytes(plain_size) + 2 * mixer.rotary_size;
  }
  return (mixer.kv_heads.On(ways) * (mixer.key_size + mixer.value_size) +
          mixer.latent_size) *
         (format.fp8 ? 1 : 2);
}

}  // namespace

LayerCache CacheOf(const Mixer& mixer, int64_t ways,
                   const CacheFormat& format) {
  LayerCache cache = {
      TokenBytes(mixer, ways, format),
      (format.fp8_plain_index ? 1 : 2) * mixer.plain_index_size};
  if (mixer.indexer) {
    const int64_t size = mixer.indexer->head_size;
    cache.index_bytes =
        CeilDiv(format.fp4_index ? size / 2 + size / 32 : ScaledFp8Bytes(size),
                mixer.indexer->tokens_per_key);
  }
  if (mixer.state) {
    // The convolution keeps its last inputs, in 16 bits.
    const auto& [element_bytes, convolved, taps] = *mixer.state;
    cache.state_bytes =
        convolved.On(ways) * 2 * (taps - 1) +
        mixer.heads.On(ways) * mixer.key_size * mixer.value_size *
            std::max(element_bytes, format.least_state_element_bytes);
  }
  return cache;
}

}  // namespace tileplan::llm
