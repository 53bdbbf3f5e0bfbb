// How badly a set of constants explains some cases.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LOSS_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LOSS_H_

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "server/gemm/calibrated/fit/rivals.h"
#include "server/gemm/calibrated/time.h"

namespace tileplan::calibrated {

// The loss is half the sum of the squared residuals.
class Loss {
 public:
  // `anchor`, if given, lends a time to winners that have none, which alone say
  // nothing of scale.
  void Add(const Case& each, const Rivals& rivals, const Constants* anchor);

  size_t residual_count() const { return residual_count_; }

  // Writes residual_count() values.
  void Evaluate(const Constants& constants, double* residuals) const;

 private:
  struct Launched {
    GridWork grid;
    size_t tile;  // Into tiles_.
  };
  struct Contest {
    Gemms gemms;
    std::vector<Launched> launches;  // For each config, one for each GEMM.
    // For a sweep, each config's log time and its share by those times.
    std::vector<double> log_times;
    std::vector<double> shares;
    // For a winner.
    size_t winner = 0;
    double winner_log_time = 0;
    double time_weight = 0;
  };

  size_t TileIndex(const kernels::Target& target, const GemmFormat& format,
                   const KernelConfig& config, Unaligned unaligned);

  std::vector<Contest> contests_;
  // Many problems share a tile, which is then priced once.
  std::vector<std::pair<TileWork, Unaligned>> tiles_;
  std::map<std::tuple<ConfigKey, Arch, Kernel, int, int, Major, Major, bool,
                      bool, bool>,
           size_t>
      tile_indices_;
  size_t residual_count_ = 0;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_LOSS_H_
