// What there is to gain over an engine's default, in words that promise no more
// than is known.

#ifndef TILEPLAN_SERVER_GEMM_GAIN_H_
#define TILEPLAN_SERVER_GEMM_GAIN_H_

#include <cstdint>
#include <span>
#include <string>

namespace tileplan {

// For some token counts.
struct Gain {
  int64_t first_m = 0;
  int64_t last_m = 0;
  double predicted_speedup = 1;
  bool is_engine_default = false;
};

inline constexpr char kGainCaveat[] =
    "A gain is that of one kernel. A whole server gains less.";

// "predicted 1.3x as fast".
std::string DescribeGain(double predicted_speedup, bool is_engine_default);

// The same with ranges of M. `gains` ascend.
std::string DescribeGains(std::span<const Gain> gains);

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_GEMM_GAIN_H_
