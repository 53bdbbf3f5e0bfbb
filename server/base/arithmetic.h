// Exact integer arithmetic on sizes.

#ifndef TILEPLAN_SERVER_BASE_ARITHMETIC_H_
#define TILEPLAN_SERVER_BASE_ARITHMETIC_H_

#include <cstdint>
#include <optional>

namespace tileplan {

// ⌊x / divisor⌋, for x >= 0 and divisor >= 1. Many processors divide 32-bit
// numbers several times faster, and nearly all sizes are that small.
constexpr int64_t FloorDiv(int64_t x, int64_t divisor) {
  if (((x | divisor) >> 32) != 0) return x / divisor;
  return static_cast<uint32_t>(x) / static_cast<uint32_t>(divisor);
}

// x mod divisor, for x >= 0 and divisor >= 1.
constexpr int64_t Remainder(int64_t x, int64_t divisor) {
  return x - FloorDiv(x, divisor) * divisor;
}

constexpr bool Divides(int64_t divisor, int64_t x) {
  return Remainder(x, divisor) == 0;
}

// ⌈x / divisor⌉, for x >= 0 and divisor >= 1. Cannot overflow.
constexpr int64_t CeilDiv(int64_t x, int64_t divisor) {
  return x == 0 ? 0 : FloorDiv(x - 1, divisor) + 1;
}

// For x >= 0 and multiple >= 1, where the result is known to fit.
constexpr int64_t RoundUp(int64_t x, int64_t multiple) {
  return CeilDiv(x, multiple) * multiple;
}

// The product, or nothing if it does not fit in 64 bits.
template <typename... Factors>
constexpr std::optional<int64_t> CheckedProduct(Factors... factors) {
  int64_t product = 1;
  if ((__builtin_mul_overflow(product, factors, &product) || ...)) {
    return std::nullopt;
  }
  return product;
}

// The least multiple of `multiple` that is at least x, or nothing if that does
// not fit in 64 bits.
constexpr std::optional<int64_t> CheckedRoundUp(int64_t x, int64_t multiple) {
  return CheckedProduct(CeilDiv(x, multiple), multiple);
}

// The largest of `least` to `most` that passes. If none does, `least`.
template <typename Test>
int64_t LargestPassing(int64_t least, int64_t most, Test passes) {
  while (least < most) {
    const int64_t middle = most - (most - least) / 2;
    if (passes(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

// Marks the point where a count enters real arithmetic.
constexpr double Real(int64_t count) { return static_cast<double>(count); }

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_ARITHMETIC_H_
