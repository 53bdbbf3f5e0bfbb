#ifndef TILEPLAN_SERVER_GEMM_CANDIDATES_H_
#define TILEPLAN_SERVER_GEMM_CANDIDATES_H_

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "server/gemm/config.h"

namespace tileplan {

// Of the set Pow2.
inline constexpr int64_t kShortestTileSide = 16;

// An ordered list of checked configs that is cheap to copy, hash and compare,
// so that it can key a cache. Order matters: it settles exact ties.
class CandidateSet {
 public:
  explicit CandidateSet(std::vector<KernelConfig> configs);

  // The 150 tiles with m and n in 16...256 and k in 16...512, by powers of two.
  static const CandidateSet& Pow2();

  const std::vector<KernelConfig>& configs() const { return *configs_; }

  bool operator==(const CandidateSet& other) const {
    return configs_ == other.configs_ || *configs_ == *other.configs_;
  }

  template <typename H>
  friend H AbslHashValue(H hash, const CandidateSet& set) {
    return H::combine(std::move(hash), set.hash_);
  }

 private:
  std::shared_ptr<const std::vector<KernelConfig>> configs_;
  size_t hash_;
};

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_CANDIDATES_H_
