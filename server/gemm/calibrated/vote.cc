#include "server/gemm/calibrated/vote.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <tuple>
#include <utility>

#include "server/base/arithmetic.h"
#include "server/base/portable_math.h"

namespace tileplan::calibrated {
namespace {

// All were chosen on the engines' winners and on near-best sets, with each
// model's own winners left out. Distances and gaps are in nats.
constexpr double kDistancePerOctave[] = {
    1, 0.25, 0.5, 0.25};  // Of the rows for each expert, all rows, n and k.
constexpr double kDistanceToOtherBoard = 1;
constexpr double kDistanceToOtherArch = 0.5;  // On top of that.
constexpr double kGapPerOctave[] = {0.5, 1, 1,
                                    1};  // Of each side, and of the warps.
constexpr double kGapPerStage = 0.25;
constexpr float kDefaultWeight = 0.1F;

constexpr size_t kDotLanes = 32;
constexpr float kLeastSupport = 1e-30F;  // A float may have run out of range.

// exp(-|a - b|) is the lesser of exp(a) and exp(b) over the greater. So a point
// holds exp of each coordinate, and comparing two needs no exp.
template <size_t kAxisCount>
using Point = std::array<float, kAxisCount>;

Point<4> Coordinates(std::array<double, 4> sizes,
                     std::span<const double, 4> per_octave) {
  // Far past every winner, and within a float.
  constexpr double kMostOctaves = 32;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    sizes[axis] =
        per_octave[axis] *
        std::min(kMostOctaves, PortableLog(sizes[axis]) / std::numbers::ln2);
  }
  Point<4> point;
  std::ranges::transform(PortableExps(sizes), point.begin(),
                         [](double x) { return static_cast<float>(x); });
  return point;
}

template <size_t kAxisCount>
float Closeness(const Point<kAxisCount>& x, const Point<kAxisCount>& y) {
  float lesser = 1;
  float greater = 1;
#pragma GCC unroll 8
  for (size_t axis = 0; axis < kAxisCount; ++axis) {
    lesser *= x[axis] < y[axis] ? x[axis] : y[axis];
    greater *= x[axis] > y[axis] ? x[axis] : y[axis];
  }
  return lesser / greater;
}

Point<4> PointOf(const Problem& problem) {
  const auto& [shape, format, experts] = problem;
  const double rows_each =
      Real(shape.m) *
      (experts.count == 0 ? 1 : Real(experts.per_token) / Real(experts.count));
  const double rows =
      rows_each * Real(experts.count == 0 ? shape.batch : experts.Local());
  return Coordinates({rows_each, rows, Real(shape.n), Real(shape.k)},
                     kDistancePerOctave);
}

Point<5> PointOf(const ConfigKey& config) {
  constexpr int32_t kMostStages = 32;
  const auto [m, n, k, warps] =
      Coordinates({Real(config.tile.m), Real(config.tile.n),
                   Real(config.tile.k), Real(config.num_warps)},
                  kGapPerOctave);
  return {m, n, k, warps,
          static_cast<float>(PortableExp(
              kGapPerStage * std::min(config.num_stages, kMostStages)))};
}

// Of the first eight, in one order on every processor.
template <size_t kCount>
float Total(const std::array<float, kCount>& x) {
  return ((x[0] + x[4]) + (x[1] + x[5])) + ((x[2] + x[6]) + (x[3] + x[7]));
}

float Dot(std::span<const float> weights, const float* likenesses) {
  // Sums in lanes have one order on every processor.
  std::array<float, kDotLanes> sums = {};
  for (size_t first = 0; first < weights.size(); first += kDotLanes) {
    for (size_t i = 0; i < kDotLanes; ++i)
      sums[i] += likenesses[first + i] * weights[first + i];
  }
  for (size_t i = 0; i < 8; ++i)
    sums[i] = (sums[i] + sums[i + 8]) + (sums[i + 16] + sums[i + 24]);
  return Total(sums);
}

Ballot BallotOf(const Winner& winner) {
  return {winner.config, winner.from_32 && winner.config.tile.m == 32};
}

}  // namespace

std::optional<Electorate> Electorate::Of(Arch arch, Kernel kernel,
                                         const GemmFormat& format) {
  const bool is_nvidia = InfoOf(arch).is_nvidia;
  if (!HasFloatsOf8Or16Bits(format)) return std::nullopt;
  if (kernel == Kernel::kTriton && IsScaled(format))
    return Electorate{is_nvidia, Kind::kDenseBlockFp8};
  if (kernel != Kernel::kTritonMoe) return std::nullopt;
  if (Bits(format.a.type) == 16)
    return Electorate{is_nvidia, Kind::k16BitExperts};
  return Electorate{
      is_nvidia, IsScaled(format) ? Kind::kBlockFp8Experts : Kind::kFp8Experts};
}

Voters::Voters(std::vector<const Winner*> winners) {
  std::ranges::stable_sort(winners, {}, [](const Winner* winner) {
    return std::pair(BallotOf(*winner), winner->board.profile);
  });
  size_t lane = 0;
  for (const Winner* winner : winners) {
    const Device* board = winner->board.profile;
    if (ballots_.empty() || ballots_.back() != BallotOf(*winner)) {
      ballots_.push_back(BallotOf(*winner));
      bench_ends_.emplace_back();
      lane = 0;
    }
    if (lane % kLanes == 0 || benches_.back().board != board) {
      benches_.push_back({.board = board, .arch = board->arch});
      bench_ends_.back() = benches_.size();
      lane = 0;
    }
    const Point<4> point = PointOf(winner->problem);
    for (size_t axis = 0; axis < point.size(); ++axis)
      benches_.back().places[axis][lane] = point[axis];
    ++lane;
  }
}

void Voters::Weigh(const Device& board, const Problem& problem,
                   std::span<float> weights) const {
  static const auto kOtherBoard =
      static_cast<float>(PortableExp(-kDistanceToOtherBoard));
  static const auto kOtherArch = static_cast<float>(
      PortableExp(-kDistanceToOtherBoard - kDistanceToOtherArch));
  const Point<4> here = PointOf(problem);
  const float shares[] = {kOtherArch, kOtherBoard, 1};
  const Bench* bench = benches_.data();
  for (size_t ballot = 0; ballot < bench_ends_.size(); ++ballot) {
    std::array<float, kLanes> sums = {};
    for (; bench != benches_.data() + bench_ends_[ballot]; ++bench) {
      const float share =
          shares[(bench->arch == board.arch) + (bench->board == &board)];
      const auto& [each, all, n, k] = bench->places;
#pragma GCC unroll 1  // Unrolled, it is not vectorised.
      for (size_t i = 0; i < kLanes; ++i)
        sums[i] += share * Closeness(here, {each[i], all[i], n[i], k[i]});
    }
    weights[ballot] = Total(sums);
  }
}

Tally::Tally(const Voters& voters, std::span<const KernelConfig> defaults,
             std::span<const kernels::Candidate> candidates,
             std::span<const Family> families)
    : voters_(&voters),
      defaults_(defaults.begin(), defaults.end()),
      width_((voters.ballots().size() + defaults.size() + kDotLanes - 1) /
             kDotLanes * kDotLanes),
      candidate_count_(candidates.size()),
      likenesses_(width_ * (candidates.size() + families.size())) {
  std::vector<std::pair<Point<5>, bool>> ballots;
  for (const Ballot& ballot : voters.ballots())
    ballots.emplace_back(PointOf(ballot.config), ballot.may_be_16);
  for (const ConfigKey& config : defaults_)
    ballots.emplace_back(PointOf(config), false);
  for (size_t row = 0; row < candidates.size(); ++row) {
    const KernelConfig& config = candidates[row].config;
    const Point<5> own = PointOf(ConfigKey(config));
    float* likeness = &likenesses_[row * width_];
    for (auto [point, may_be_16] : ballots) {
      if (may_be_16 && config.tile.m == 16) point[0] = own[0];
      *likeness++ = Closeness(own, point);
    }
  }
  float* highest = likenesses_.data() + candidate_count_ * width_;
  for (const Family& family : families) {
    for (size_t row = family.first; row < family.end; ++row) {
      for (size_t i = 0; i < width_; ++i)
        highest[i] = std::max(highest[i], likenesses_[row * width_ + i]);
    }
    highest += width_;
  }
}

void Tally::Weigh(const Device& board, const Problem& problem,
                  const ConfigKey& engine_default,
                  std::vector<float>& weights) const {
  weights.assign(width_, 0);
  voters_->Weigh(board, problem, weights);
  if (const auto found = std::ranges::find(defaults_, engine_default);
      found != defaults_.end())
    weights[voters_->ballots().size() + (found - defaults_.begin())] =
        kDefaultWeight;
}

double Tally::Support(size_t candidate, std::span<const float> weights) const {
  return std::max<double>(kLeastSupport,
                          Dot(weights, &likenesses_[candidate * width_]));
}

}  // namespace tileplan::calibrated
