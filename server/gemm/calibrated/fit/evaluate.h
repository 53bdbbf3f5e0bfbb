// Scores ways of choosing a config against measurements.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_EVALUATE_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_EVALUATE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/gemm/calibrated/fit/measurements.h"

namespace tileplan::calibrated {

// One way of choosing, on one file. A figure that does not apply is unset.
struct Marks {
  std::string predictor;
  int64_t problems = 0;
  // On sweeps: geometric means of the picked time over the best.
  std::optional<double> regret;  // Of the tile, each at its best config.
  std::optional<double> config_regret;
  std::optional<double> top_4_regret;  // Of the best of four configs.
  // On winners: the share of picks that have the tuner's M and N sides.
  std::optional<double> match;
  std::optional<double> small_m_match;  // Where m is at most 256.
  // The median of |predicted / measured - 1|.
  std::optional<double> time_error;
};

struct Report {
  std::string
      name;  // The file's, and for an engine's winners the kernel's too.
  bool is_winners = false;
  std::vector<Marks> marks;
};

struct Examination {
  std::function<Calibration(int fold)> calibration_for;
  int fold_count = 1;
  bool only_served = false;  // Else other ways of choosing are scored too.
};

// A report's last marks are of the model as it is served.
std::vector<Report> Evaluate(const Measurements& measurements,
                             const Examination& examination);

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_EVALUATE_H_
