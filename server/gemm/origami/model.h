// Origami as a CostModel. To read the model itself, start at latency.h.

#ifndef TILEPLAN_SERVER_GEMM_ORIGAMI_MODEL_H_
#define TILEPLAN_SERVER_GEMM_ORIGAMI_MODEL_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "server/base/lru_cache.h"
#include "server/gemm/origami/ranking.h"
#include "server/gemm/selector.h"

namespace tileplan::origami {

class Model final : public CostModel {
 public:
  absl::StatusOr<std::unique_ptr<Selector>> NewSelector(
      const Selection& selection) override;

  // Preparing a set costs many rankings, so requests share the result.
  absl::StatusOr<std::shared_ptr<const PreparedSet>> Prepare(
      const Machine& machine, const GemmFormat& format,
      const CandidateSet& candidates);

 private:
  struct Key {
    Machine machine;
    GemmFormat format;
    CandidateSet candidates;

    bool operator==(const Key&) const = default;

    template <typename H>
    friend H AbslHashValue(H hash, const Key& key) {
      const Machine& m = key.machine;
      return H::combine(std::move(hash), m.arch, m.cu_count, m.cu_limit,
                        m.die_count, m.lds_bytes, m.l2_bytes, m.core_mhz,
                        m.dram_bytes_per_cycle, key.format, key.candidates);
    }
  };

  static constexpr int64_t kCacheBytes = 32 << 20;
  LruCache<Key, PreparedSet> prepared_{kCacheBytes};
};

}  // namespace tileplan::origami

#endif  // TILEPLAN_SERVER_GEMM_ORIGAMI_MODEL_H_
