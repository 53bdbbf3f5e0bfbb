// Lets the build check that a table has a row for every value of an enum.

#ifndef TILEPLAN_SERVER_BASE_ENUM_VALUES_H_
#define TILEPLAN_SERVER_BASE_ENUM_VALUES_H_

#include <cstddef>
#include <string_view>
#include <utility>

namespace tileplan {
namespace enum_values_internal {

inline constexpr int kMostValues = 40;

// GCC and Clang write an enumerator by its name, and any other value as a
// number.
template <auto kValue>
constexpr bool IsEnumerator() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const char first = signature[signature.find("kValue = ") + 9];
  return first != '(' && (first < '0' || first > '9');
}

}  // namespace enum_values_internal

// Whether `holds` is true of every enumerator. None may be negative.
template <typename Enum, typename Predicate>
constexpr bool AllEnumerators(Predicate holds) {
  using enum_values_internal::IsEnumerator;
  using enum_values_internal::kMostValues;
  static_assert(!IsEnumerator<static_cast<Enum>(kMostValues)>(),
                "raise kMostValues");
  return [&]<int... kNumbers>(std::integer_sequence<int, kNumbers...>) {
    return (... && (!IsEnumerator<static_cast<Enum>(kNumbers)>() ||
                    holds(static_cast<Enum>(kNumbers))));
  }
  (std::make_integer_sequence<int, kMostValues>());
}

// Whether every enumerator is an index into `rows`.
template <typename Enum, typename Row, size_t kSize>
constexpr bool HasRowForEach(const Row (&/*rows*/)[kSize]) {
  return AllEnumerators<Enum>(
      [](Enum value) { return static_cast<size_t>(value) < kSize; });
}

// And whether the row there has it as its `key`.
template <typename Enum, typename Row, size_t kSize>
constexpr bool HasRowForEach(const Row (&rows)[kSize], Enum Row::*key) {
  return HasRowForEach<Enum>(rows) && AllEnumerators<Enum>([&](Enum value) {
           return rows[static_cast<size_t>(value)].*key == value;
         });
}

}  // namespace tileplan

#endif  // TILEPLAN_SERVER_BASE_ENUM_VALUES_H_
