#include "server/llm/model/mixer.h"

namespace tileplan::llm {

LayerCache CacheOf(const Mixer& mixer, int64_t ways) {
  if (mixer.kind == Mixer::Kind::kCompressed) return {};
  LayerCache cache = {mixer.kv_heads.On(ways) *
                          (mixer.key_size + mixer.value_size) +
                      mixer.latent_size};
  if (mixer.indexer) {
    // FP8 keys, with a float32 scale for every 128.
    const int64_t size = mixer.indexer->head_size;
    cache.index_bytes_per_token = size + 4 * size / 128;
  }
  if (mixer.state) {
    // The convolution keeps its last inputs, in 16 bits.
    const auto& [element_bytes, convolved, taps] = *mixer.state;
    cache.state_bytes_per_sequence = convolved.On(ways) * 2 * (taps - 1) +
                                     mixer.heads.On(ways) * mixer.key_size *
                                         mixer.value_size * element_bytes;
  }
  return cache;
}

}  // namespace tileplan::llm
