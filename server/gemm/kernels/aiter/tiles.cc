#include "server/gemm/kernels/aiter/tiles.h"

#include <utility>
#include <vector>

namespace tileplan::kernels {

const CandidateSet& AiterTiles() {
  static const auto* const kTiles = [] {
    std::vector<KernelConfig> configs;
    for (const int64_t m : {16, 32, 64, 128}) {
      for (const int64_t n : {16, 32, 64, 128, 256}) {
        for (const int64_t k : {64, 128, 256}) {
          configs.push_back({.tile = {m, n, k}});
        }
      }
    }
    return new CandidateSet(std::move(configs));
  }();
  return *kTiles;
}

}  // namespace tileplan::kernels
