// The times of many configs on one problem, by the functions of time.h.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_BATCH_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_BATCH_H_

#include <cstdint>
#include <span>
#include <vector>

#include "server/gemm/calibrated/time.h"

namespace tileplan::calibrated {

// Stores the configs term by term, so that the compiler can price several in
// one instruction.
class TileBatch {
 public:
  explicit TileBatch(const Constants& constants) : constants_(constants) {}

  void Add(const TileWork& work);

  // Writes a time for each config, in the order added, and then some padding.
  void PredictUs(const Gemms& gemms, kernels::Routing& routing,
                 std::vector<double>& times_us) const;

  static constexpr int kLanes = 8;
  struct alignas(32) Group {
    int64_t block_m[kLanes];
    double block_n[kLanes];
    double block_k[kLanes];
    double split_k[kLanes];
    double residents[kLanes];
    double prefetch_depth[kLanes];
    double store[kLanes];
    // By whether A, and then B, is unaligned.
    double busy_step[2][2][kLanes];
    double lone_step[2][2][kLanes];
  };

 private:
  Constants constants_;
  std::vector<Group> groups_;
  size_t size_ = 0;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_BATCH_H_
