#include "server/gemm/kernels/routing.h"

#include <algorithm>
#include <cmath>

#include "server/base/arithmetic.h"
#include "server/base/portable_math.h"

namespace tileplan::kernels {
namespace {

// Beyond this many deviations, and a few rows, a binomial has under 1e-12 left.
constexpr double kReachDeviations = 8;
constexpr double kReachRows = 16;
// Past this deviation a table would be long, and padding is taken as even.
constexpr double kMaxTabulatedDeviation = 4096;
// Rounds a count, or one block in a million would cost a whole extra wave.
constexpr double kHalfAndSlack = 0.500001;

}  // namespace

Routing::Routing(Kernel kernel, const Problem& problem)
    : shape_(problem.shape),
      experts_(problem.experts),
      rows_(Real(shape_.m * shape_.batch)),
      weights_(Real(shape_.batch)) {
  if (experts_.count == 0) return;
  const int64_t pairs = shape_.m * experts_.per_token;
  const bool is_whole = experts_.Local() == experts_.count;
  share_ = Real(experts_.per_token) / Real(experts_.count);
  deviation_ = std::sqrt(Real(shape_.m) * share_ * (1 - share_));
  rows_ =
      is_whole ? Real(pairs) : Real(shape_.m) * share_ * Real(experts_.Local());
  weights_ = Real(experts_.Local()) * (1 - PortablePow(1 - share_, shape_.m));
  // With few tokens vLLM skips sorting, and each pair gets a block of its own.
  is_unsorted_ = kernel == Kernel::kTritonMoe && is_whole &&
                 !HasGroupedIntegers(problem.format) &&
                 4 * pairs <= experts_.count;
}

int64_t Routing::Work() const {
  return deviation_ > kMaxTabulatedDeviation
             ? 0
             : static_cast<int64_t>(deviation_ / 4);
}

double Routing::RowBlocks(int64_t block_m) {
  if (experts_.count == 0)
    return Real(shape_.batch * CeilDiv(shape_.m, block_m));
  if (is_unsorted_) return rows_;
  for (const auto& [side, blocks] : known_blocks_) {
    if (side == block_m) return blocks;
  }
  const double blocks = std::max(
      1.0, std::floor(Real(experts_.Local()) * ExpectedBlocksEach(block_m) +
                      kHalfAndSlack));
  if (known_blocks_.size() < known_blocks_.capacity())
    known_blocks_.emplace_back(block_m, blocks);
  return blocks;
}

// E[ceil(X / block_m)], which is the sum of P(X > j) over multiples of block_m.
double Routing::ExpectedBlocksEach(int64_t block_m) {
  if (share_ == 1) return Real(CeilDiv(shape_.m, block_m));
  const double side = Real(block_m);
  // Once the spread is well over a block, every amount of padding is as likely,
  // to within 1e-13.
  if (deviation_ > std::min(2 * side, kMaxTabulatedDeviation)) {
    return std::max(1.0, (Real(shape_.m) * share_ + (side - 1) / 2) / side);
  }
  if (exceeds_.empty()) Tabulate();
  const int64_t sure_blocks = CeilDiv(first_, block_m);
  double blocks = Real(sure_blocks);
  for (int64_t j = sure_blocks * block_m - first_; j < std::ssize(exceeds_);
       j += block_m)
    blocks += exceeds_[j] / total_;
  return blocks;
}

// By the ratios of neighbouring probabilities, from the likeliest outward. That
// needs no libm, whose last bits differ between processors.
void Routing::Tabulate() {
  const int64_t m = shape_.m;
  const int64_t middle = std::min(m, static_cast<int64_t>(Real(m) * share_));
  const auto reach =
      static_cast<int64_t>(kReachDeviations * deviation_ + kReachRows);
  first_ = std::max<int64_t>(0, middle - reach);
  const int64_t last = std::min(m, middle + reach);
  const double odds = share_ / (1 - share_);
  exceeds_.resize(last - first_ + 1);
  exceeds_[middle - first_] = 1;
  for (int64_t j = middle; j < last; ++j) {
    exceeds_[j + 1 - first_] =
        exceeds_[j - first_] * (odds * Real(m - j) / Real(j + 1));
  }
  for (int64_t j = middle; j > first_; --j) {
    exceeds_[j - 1 - first_] =
        exceeds_[j - first_] * (Real(j) / (odds * Real(m - j + 1)));
  }
  double above = 0;
  for (auto mass = exceeds_.rbegin(); mass != exceeds_.rend(); ++mass) {
    above += std::exchange(*mass, above);
  }
  total_ = above;
}

}  // namespace tileplan::kernels
