// Property tests with a fixed seed. RapidCheck shrinks a failing case.

#ifndef TILEPLAN_TESTS_SUPPORT_PROPERTY_H_
#define TILEPLAN_TESTS_SUPPORT_PROPERTY_H_

#include <cstdint>
#include <sstream>
#include <utility>

#include "gtest/gtest.h"
#include "rapidcheck.h"

namespace tileplan::testing {

template <typename Property>
void CheckProperty(int case_count, Property property) {
  rc::detail::TestParams params;
  params.seed = 7470;
  params.maxSuccess = case_count;
  const rc::detail::TestResult result = rc::detail::checkTestable(
      std::move(property), rc::detail::TestMetadata(), params);
  if (result.is<rc::detail::SuccessResult>()) return;
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  ADD_FAILURE() << report.str();
}

// Draws evenly from least...most, inside a property.
inline int64_t Between(int64_t least, int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

template <typename T>
T OneOf(std::initializer_list<T> values) {
  return values.begin()[Between(0, std::ssize(values) - 1)];
}

}  // namespace tileplan::testing

#endif  // TILEPLAN_TESTS_SUPPORT_PROPERTY_H_
