// Functions that give the same bits on every processor, which libm's do not: it
// picks among variants at run time.

#ifndef TILEPLAN_SERVER_BASE_PORTABLE_MATH_H_
#define TILEPLAN_SERVER_BASE_PORTABLE_MATH_H_

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace tileplan {

// The natural logarithm of a positive, finite x, to a few units in the last
// place.
inline double PortableLog(double x) {
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  // ln m = 2 atanh z, and |z| < 0.172, so eleven terms of the series are
  // enough.
  const double z = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int power = 21; power >= 1; power -= 2)
    series = series * z * z + 1.0 / power;
  return 2 * z * series + exponent * std::numbers::ln2;
}

// e^x of each, for |x| below 700, to about 1e-13. Side by side, several take
// little longer than one.
template <size_t kCount>
std::array<double, kCount> PortableExps(std::array<double, kCount> xs) {
  std::array<double, kCount> doublings;
  std::array<double, kCount> series;
  for (size_t i = 0; i < kCount; ++i) {
    doublings[i] = std::round(xs[i] / std::numbers::ln2);
    xs[i] -= doublings[i] * std::numbers::ln2;
    series[i] = 1;
  }
  for (int power = 13; power >= 1; --power) {
    for (size_t i = 0; i < kCount; ++i)
      series[i] = 1 + series[i] * xs[i] / power;
  }
  for (size_t i = 0; i < kCount; ++i)
    series[i] = std::ldexp(series[i], static_cast<int>(doublings[i]));
  return series;
}

inline double PortableExp(double x) { return PortableExps<1>({x})[0]; }

// For a power of 0 or more.
inline double PortablePow(double base, int64_t power) {
  double result = 1;
  for (; power > 0; power /= 2, base *= base) {
    if (power % 2 == 1) result *= base;
  }
  return result;
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_PORTABLE_MATH_H_
