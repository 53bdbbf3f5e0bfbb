// Bends predictions toward the user's own measurements.

#ifndef TILEPLAN_SERVER_LLM_TIMING_CORRECTION_H_
#define TILEPLAN_SERVER_LLM_TIMING_CORRECTION_H_

#include <array>
#include <cstdint>
#include <vector>

#include "server/llm/timing/loop.h"

namespace tileplan::llm {

// A measured point comes back as measured, and the correction fades far from
// every run.
class Correction {
 public:
  // A run that is further from its prediction is probably of another
  // deployment.
  static constexpr double kLargestRatio = 3;

  // A time of 0 corrects nothing. Returns false if a ratio had to be cut to the
  // largest.
  bool AddRun(int64_t gpu_count, const ServingPoint& predicted,
              double first_token_ms, double token_ms);

  void Apply(int64_t gpu_count, ServingPoint& point) const;

  int64_t run_count() const { return run_count_; }

 private:
  // The logarithms of the GPUs, the concurrency and the two lengths.
  using Place = std::array<double, 4>;

  struct Sample {
    Place place;
    double log_ratio = 0;  // Measured over predicted.
  };

  static Place PlaceOf(int64_t gpu_count, const Workload& workload);
  static double FactorAt(const Place& place,
                         const std::vector<Sample>& samples);

  std::vector<Sample> first_token_;
  std::vector<Sample> token_;
  int64_t run_count_ = 0;
};

}  // namespace tileplan::llm

#endif  // TILEPLAN_SERVER_LLM_TIMING_CORRECTION_H_
