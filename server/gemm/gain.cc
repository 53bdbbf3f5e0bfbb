#include "server/gemm/gain.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace tileplan {
namespace {

// Where the default was within 1% of the best, the formula still claimed about
// this much for its own favourite.
constexpr double kLeastStatedSpeedup = 1.10;

// 1 for a gain, -1 for a loss, and 0 if it is too small to tell.
int DirectionOf(double speedup) {
  if (speedup >= kLeastStatedSpeedup) return 1;
  return speedup * kLeastStatedSpeedup <= 1 ? -1 : 0;
}

std::string TwoDigits(double speedup) {
  return absl::StrFormat("%.*fx",
                         speedup < 1      ? 2
                         : speedup < 9.95 ? 1
                                          : 0,
                         speedup);
}

std::string DescribeRun(std::span<const Gain> run) {
  const auto [least, most] =
      std::ranges::minmax(run, {}, &Gain::predicted_speedup);
  const std::string low = TwoDigits(least.predicted_speedup);
  const std::string high = TwoDigits(most.predicted_speedup);
  const int64_t first_m = run.front().first_m;
  const int64_t last_m = run.back().last_m;
  return absl::StrCat(
      low, low == high ? "" : " to " + high, " as fast ",
      first_m == last_m ? absl::StrCat("at M = ", first_m)
                        : absl::StrCat("for M from ", first_m, " to ", last_m));
}

}  // namespace

std::string DescribeGain(double predicted_speedup, bool is_engine_default) {
  if (is_engine_default) return "the engine's default";
  if (DirectionOf(predicted_speedup) == 0)
    return "about the same as the engine's default";
  return absl::StrCat("predicted ", TwoDigits(predicted_speedup), " as fast");
}

std::string DescribeGains(std::span<const Gain> gains) {
  std::vector<std::string> runs;
  bool has_rest = false;
  for (auto first = gains.begin(), end = first; first != gains.end();
       first = end) {
    const int direction = DirectionOf(first->predicted_speedup);
    end = std::find_if(first, gains.end(), [&](const Gain& gain) {
      return DirectionOf(gain.predicted_speedup) != direction;
    });
    has_rest |= direction == 0;
    if (direction != 0) runs.push_back(DescribeRun({first, end}));
  }
  if (runs.empty())
    return DescribeGain(1,
                        std::ranges::all_of(gains, &Gain::is_engine_default));
  return absl::StrCat("predicted ", absl::StrJoin(runs, ", and "),
                      has_rest ? "; otherwise " + DescribeGain(1, false) : "");
}

}  // namespace tileplan
