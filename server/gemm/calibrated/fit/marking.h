// Adds up regret, match and time error, and knows nothing of who chose.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MARKING_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MARKING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/gemm/calibrated/fit/evaluate.h"

namespace tileplan::calibrated {

class Marker {
 public:
  // For a sweep, the candidates are its timings. Tied picks share their mean,
  // so refusing everything scores as a pick at random.
  void AddRanking(const Case& each, std::span<const Choice> choices);

  // A tile that a sweep did not time counts as its slowest.
  void AddTile(const Case& each, const Mnk& tile);

  // A sweep that did not time the config is not counted.
  void AddConfig(const Case& each, const KernelConfig& config);

  Marks Total(std::string predictor);

 private:
  struct Mean {
    void Add(double value) {
      sum += value;
      ++count;
    }
    std::optional<double> Value() const;
    std::optional<double> Exp() const;

    double sum = 0;
    int64_t count = 0;
  };

  void AddMatch(const Case& each, double share);

  Mean log_regret_;
  Mean log_config_regret_;
  Mean log_top_4_regret_;
  Mean match_;
  Mean small_m_match_;
  std::vector<double> time_errors_;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_FIT_MARKING_H_
