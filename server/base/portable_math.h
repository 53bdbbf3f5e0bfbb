// Functions that give the same bits on every processor, which libm's do not: it
// picks among variants at run time.

#ifndef TILEPLAN_SERVER_BASE_PORTABLE_MATH_H_
#define TILEPLAN_SERVER_BASE_PORTABLE_MATH_H_

#include <cmath>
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

// e^x, for |x| below 700, to about 1e-13.
inline double PortableExp(double x) {
  const double doublings = std::round(x / std::numbers::ln2);
  const double rest = x - doublings * std::numbers::ln2;
  double series = 1;
  for (int power = 13; power >= 1; --power) series = 1 + series * rest / power;
  return std::ldexp(series, static_cast<int>(doublings));
}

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
