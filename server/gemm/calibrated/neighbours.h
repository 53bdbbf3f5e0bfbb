// Corrects the formula by the user's timings of the most similar problems.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_NEIGHBOURS_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_NEIGHBOURS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "server/gemm/calibrated/calibration.h"
#include "server/gemm/calibrated/place_tree.h"

namespace tileplan::calibrated {

// Whether two problems are the same work, whichever way each is spelt.
bool IsSameWork(const Problem& x, const Problem& y);

// Known problems of one architecture, kernel and pair of operand widths.
class NeighbourTable {
 public:
  struct Entry {
    const TimedProblem* timed = nullptr;
    // For each timing, ln(measured / predicted) less the median. Sorted.
    std::vector<std::pair<ConfigKey, double>> errors;
    double median_error = 0;
    double least_error = 0;
  };

  struct Neighbour {
    const Entry* entry;
    double distance;
    double share;  // Of the correction. They add up to less than 1.
  };
  using Neighbours = absl::InlinedVector<Neighbour, 4>;

  // `timed` must outlive the table.
  void Add(const TimedProblem& timed, const Constants& constants);
  // Call once, after the last Add.
  void Finish();

  // It adds to `step_count` the entries and the like that it looks at, as Exact
  // does.
  Neighbours Nearest(const Device* board, const Problem& problem,
                     int64_t& step_count) const;

  // The log of the factor on the candidate's predicted time.
  static double Correction(const Neighbours& neighbours,
                           const KernelConfig& config);

  // Less than the factor on any candidate's time.
  static double LeastFactor(const Neighbours& neighbours);

  // The entry that timed just this problem, or null.
  const Entry* Exact(const Problem& problem, int64_t& step_count) const;

  // Configs that failed on this problem's weight, and never ran on it.
  std::span<const ConfigKey> Failures(const Problem& problem) const;

  // Whether they say more of the problem than other people's winners do.
  bool Cover(const Problem& problem, const Neighbours& neighbours) const;

  bool has_timings() const { return !by_weight_.empty(); }
  int64_t size() const { return std::ssize(entries_); }

 private:
  // Problems that differ in any of these are each 1 further apart.
  using Kind = std::tuple<const Device*, Major, Major>;
  struct Weight {
    std::multimap<int64_t, size_t> entries_by_m;
    std::vector<ConfigKey> failures;
  };
  using WeightKey = std::tuple<int64_t, int64_t, int64_t>;

  static Place PlaceOf(const Problem& problem);
  static WeightKey KeyOf(const Problem& problem);

  std::deque<Entry> entries_;
  std::map<Kind, PlaceTree> trees_;
  std::map<WeightKey, Weight> by_weight_;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_NEIGHBOURS_H_
