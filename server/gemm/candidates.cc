#include "server/gemm/candidates.h"

#include "absl/hash/hash.h"

namespace tileplan {
namespace {

std::vector<KernelConfig> Pow2Configs() {
  std::vector<KernelConfig> configs;
  for (int64_t m = 16; m <= 256; m *= 2) {
    for (int64_t n = 16; n <= 256; n *= 2) {
      for (int64_t k = 16; k <= 512; k *= 2) {
        configs.push_back({.tile = {m, n, k}});
      }
    }
  }
  return configs;
}

}  // namespace

CandidateSet::CandidateSet(std::vector<KernelConfig> configs)
    : configs_(std::make_shared<std::vector<KernelConfig>>(std::move(configs))),
      hash_(absl::HashOf(*configs_)) {}

const CandidateSet& CandidateSet::Pow2() {
  static const auto* const kSet = new CandidateSet(Pow2Configs());
  return *kSet;
}

}  // namespace tileplan
