// The calibrated model as a CostModel. To read the model itself, start at
// work.h and time.h.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_MODEL_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_MODEL_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "server/base/lru_cache.h"
#include "server/gemm/calibrated/batch.h"
#include "server/gemm/calibrated/neighbours.h"
#include "server/gemm/calibrated/vote.h"
#include "server/gemm/kernels/menu/menu.h"

namespace tileplan::calibrated {

// Candidates made ready for one target and format. Immutable.
struct Prepared {
  kernels::Menu menu;
  const ConstantSets::value_type* constants;
  TileBatch offered{constants->second.values};
  std::vector<Family> families;  // Of `menu.offered`.
  TileBatch family_bounds{constants->second.values};
  // The places in `menu.offered` of configs that are the default for some M.
  std::vector<size_t> default_places;
  std::optional<Tally> tally;  // If winners vote on the candidates.
  // Nothing speaks for leaving the engine's default.
  bool keeps_default = false;
};

class Model final : public CostModel {
 public:
  // The calibration has kSharedSet.
  explicit Model(Calibration calibration, int64_t cache_bytes = 32 << 20);

  // The selection names a kernel, on an architecture with a core of its own.
  absl::StatusOr<std::unique_ptr<Selector>> NewSelector(
      const Selection& selection) override;

  std::shared_ptr<const Prepared> Prepare(
      const kernels::Target& target, const GemmFormat& format,
      const std::optional<CandidateSet>& candidates);

  // The board's own timings. May be empty.
  const NeighbourTable& TableFor(const Board& board, Kernel kernel,
                                 const GemmFormat& format) const;

 private:
  struct Key {
    kernels::Target target;
    GemmFormat format;
    std::optional<CandidateSet> candidates;

    bool operator==(const Key&) const = default;

    template <typename H>
    friend H AbslHashValue(H hash, const Key& key) {
      if (key.candidates) hash = H::combine(std::move(hash), *key.candidates);
      return H::combine(std::move(hash), key.target, key.format);
    }
  };

  using TableKey = std::tuple<const Device*, int64_t, Kernel, bool, int, int>;
  static TableKey KeyOf(const Board& board, Kernel kernel,
                        const GemmFormat& format);

  void PrepareVote(const kernels::Target& target, const GemmFormat& format,
                   Prepared& prepared) const;

  const Calibration calibration_;
  std::map<TableKey, NeighbourTable> tables_;
  NeighbourTable no_table_;
  std::map<Electorate, Voters> voters_;

  LruCache<Key, Prepared> prepared_;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_MODEL_H_
