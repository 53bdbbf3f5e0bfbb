// Corrects the formula by what was seen on the most similar problems.

#ifndef TILEPLAN_SERVER_GEMM_CALIBRATED_NEIGHBOURS_H_
#define TILEPLAN_SERVER_GEMM_CALIBRATED_NEIGHBOURS_H_

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "server/gemm/calibrated/calibration.h"

namespace tileplan::calibrated {

// Whether two problems are the same work, whichever way each is spelt.
bool IsSameWork(const Problem& x, const Problem& y);

// Known problems of one architecture, kernel and pair of operand widths.
class NeighbourTable {
 public:
  struct Entry {
    const Device* board = nullptr;
    Major a_major = Major::kK;
    Major b_major = Major::kK;
    // Either a tuner's winner...
    int64_t block_m = 0;
    int64_t block_n = 0;
    // ...or timings, and for each ln(measured / predicted) less the median.
    // Sorted.
    const TimedProblem* timed = nullptr;
    std::vector<std::pair<ConfigKey, double>> errors;
    double median_error = 0;
    double least_error = 0;  // Of any candidate, in either case.
  };

  struct Neighbour {
    const Entry* entry;
    double share;  // Of the correction. They add up to less than 1.
  };
  using Neighbours = absl::InlinedVector<Neighbour, 4>;

  void Add(const Winner& winner);
  // `timed` must outlive the table.
  void Add(const TimedProblem& timed, const Constants& constants);
  // Call once, after the last Add.
  void Finish();

  Neighbours Nearest(const Device* board, const Problem& problem) const;

  // The log of the factor on the candidate's predicted time.
  static double Correction(const Neighbours& neighbours,
                           const KernelConfig& config);

  // Less than the factor on any candidate's time.
  static double LeastFactor(const Neighbours& neighbours);

  // The entry that timed just this problem, or null.
  const Entry* Exact(const Problem& problem) const;

  // Configs that failed on this problem's weight, and never ran on it.
  std::span<const ConfigKey> Failures(const Problem& problem) const;

  bool has_timings() const { return !by_weight_.empty(); }
  int64_t size() const { return std::ssize(entries_); }

 private:
  struct Place {
    double rows;
    double n;
    double k;
    size_t entry;
  };
  struct Weight {
    std::multimap<int64_t, size_t> entries_by_m;
    std::vector<ConfigKey> failures;
  };
  using WeightKey = std::tuple<int64_t, int64_t, int64_t>;

  static Place PlaceOf(const Problem& problem);
  static WeightKey KeyOf(const Problem& problem);
  Entry& AddEntry(const Board& board, const Problem& problem);

  std::vector<Entry> entries_;
  std::vector<Place> places_;  // By rows, once finished.
  std::map<WeightKey, Weight> by_weight_;
};

}  // namespace tileplan::calibrated

#endif  // TILEPLAN_SERVER_GEMM_CALIBRATED_NEIGHBOURS_H_
