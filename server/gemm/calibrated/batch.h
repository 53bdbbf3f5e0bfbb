// The times of many configs on one problem, by the functions of time.h.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_BATCH_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_BATCH_H_

#include <cstddef>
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

  // Adds one entry, whose time is at most that of any of `alike`, which have
  // one tile and split. For a single config it is that config's time.
  void Add(std::span<const TileWork> alike);

  // The entries, and then some padding.
  size_t padded_size() const { return groups_.size() * kLanes; }

  // Writes the times of entries `first` to `end`, and perhaps of their
  // neighbours, each at its own place among padded_size().
  void PredictUs(const Gemms& gemms, kernels::Routing& routing, size_t first,
                 size_t end, std::span<double> times_us) const;

  static constexpr int kLanes = 4;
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
