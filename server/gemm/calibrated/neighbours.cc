#include "server/gemm/calibrated/neighbours.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "server/base/portable_math.h"
#include "server/gemm/calibrated/time.h"

namespace tileplan::calibrated {
namespace {

// The weight of making no correction. Chosen by cross-validation on public
// measurements.
constexpr double kShrinkage = 0.25;

double Log2(double x) { return PortableLog(x) / std::numbers::ln2; }

Problem Canonical(Problem problem) {
  GemmFormat& format = problem.format;
  for (Operand* operand : {&format.a, &format.b}) {
    *operand = {WithFp8Flavour(operand->type, false), operand->major};
  }
  format.instruction_type.reset();
  format.scale_block_n = 0;
  if (Bits(format.a.type) < 8) format.scale_block_k = 0;
  problem.experts.local_count = problem.experts.Local();
  return problem;
}

}  // namespace

bool IsSameWork(const Problem& x, const Problem& y) {
  return Canonical(x) == Canonical(y);
}

// The rows of one weight count twice, as they move the best tile most.
Place NeighbourTable::PlaceOf(const Problem& problem) {
  const Experts& experts = problem.experts;
  const double share =
      experts.count == 0 ? 1 : Real(experts.per_token) / Real(experts.count);
  return {2 * Log2(Real(problem.shape.m) * share), Log2(Real(problem.shape.n)),
          Log2(Real(problem.shape.k))};
}

NeighbourTable::WeightKey NeighbourTable::KeyOf(const Problem& problem) {
  return {problem.shape.n, problem.shape.k, problem.experts.count};
}

void NeighbourTable::Add(const TimedProblem& timed,
                         const Constants& constants) {
  Weight& weight = by_weight_[KeyOf(timed.problem)];
  for (const KernelConfig& config : timed.failures)
    weight.failures.emplace_back(config);
  if (timed.timings.empty()) return;
  weight.entries_by_m.emplace(timed.problem.shape.m, entries_.size());
  const GemmFormat& format = timed.problem.format;
  trees_[{timed.board.profile, format.a.major, format.b.major}].Add(
      PlaceOf(timed.problem), entries_.size());
  Entry& entry = entries_.emplace_back();
  entry.timed = &timed;

  const kernels::Target target(timed.board.Select(timed.kernel));
  entry.errors.reserve(timed.timings.size());
  std::vector<double> errors;
  for (const auto& [config, time_us] : timed.timings) {
    errors.push_back(PortableLog(
        time_us / PredictUs(target, timed.problem, config, constants)));
    entry.errors.emplace_back(config, errors.back());
  }
  // An error that all configs share says nothing about which to choose.
  std::ranges::sort(errors);
  entry.median_error =
      (errors[(errors.size() - 1) / 2] + errors[errors.size() / 2]) / 2;
  entry.least_error = errors.front() - entry.median_error;
  for (auto& [key, error] : entry.errors) error -= entry.median_error;
  std::ranges::sort(entry.errors);
}

void NeighbourTable::Finish() {
  for (auto& [kind, tree] : trees_) tree.Finish();
  for (auto& [key, weight] : by_weight_) {
    std::set<ConfigKey> failures(weight.failures.begin(),
                                 weight.failures.end());
    for (const auto& [m, index] : weight.entries_by_m) {
      for (const auto& [ran, error] : entries_[index].errors)
        failures.erase(ran);
    }
    weight.failures.assign(failures.begin(), failures.end());
  }
}

NeighbourTable::Neighbours NeighbourTable::Nearest(const Device* board,
                                                   const Problem& problem,
                                                   int64_t& step_count) const {
  if (trees_.empty()) return {};
  Search search = {PlaceOf(problem)};
  for (const auto& [kind, tree] : trees_) {
    const auto& [its_board, a_major, b_major] = kind;
    tree.Improve(search, (its_board != board) +
                             (a_major != problem.format.a.major) +
                             (b_major != problem.format.b.major));
  }
  step_count += search.step_count;
  const auto& best = search.best;
  double total_weight = kShrinkage;
  for (const auto& [distance, index] : best) total_weight += 1 / (1 + distance);
  Neighbours neighbours;
  for (const auto& [distance, index] : best) {
    neighbours.push_back(
        {&entries_[index], distance, 1 / (1 + distance) / total_weight});
  }
  return neighbours;
}

double NeighbourTable::Correction(const Neighbours& neighbours,
                                  const KernelConfig& config) {
  double correction = 0;
  for (const auto& [entry, distance, share] : neighbours) {
    const ConfigKey key(config);
    const auto found = std::ranges::lower_bound(
        entry->errors, key, {}, &std::pair<ConfigKey, double>::first);
    if (found != entry->errors.end() && found->first == key)
      correction += share * found->second;
  }
  return correction;
}

double NeighbourTable::LeastFactor(const Neighbours& neighbours) {
  double correction = 0;
  for (const auto& [entry, distance, share] : neighbours)
    correction += share * entry->least_error;
  return std::max(0.0, 1 + correction - 1e-9);  // e^x >= 1 + x.
}

const NeighbourTable::Entry* NeighbourTable::Exact(const Problem& problem,
                                                   int64_t& step_count) const {
  const auto weight = by_weight_.find(KeyOf(problem));
  if (weight == by_weight_.end()) return nullptr;
  for (auto [each, end] =
           weight->second.entries_by_m.equal_range(problem.shape.m);
       each != end; ++each) {
    constexpr int64_t kStepsToCompare = 16;
    step_count += kStepsToCompare;
    const Entry& entry = entries_[each->second];
    if (IsSameWork(entry.timed->problem, problem)) return &entry;
  }
  return nullptr;
}

bool NeighbourTable::Cover(const Problem& problem,
                           const Neighbours& neighbours) const {
  constexpr double kReach = 2;  // An octave of rows, or one of both n and k.
  if (neighbours.empty()) return false;
  const auto weight = by_weight_.find(KeyOf(problem));
  return neighbours[0].distance <= kReach ||
         (weight != by_weight_.end() && !weight->second.entries_by_m.empty());
}

std::span<const ConfigKey> NeighbourTable::Failures(
    const Problem& problem) const {
  const auto weight = by_weight_.find(KeyOf(problem));
  if (weight == by_weight_.end()) return {};
  return weight->second.failures;
}

}  // namespace tileplan::calibrated
