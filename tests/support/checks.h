// Assertions shared by the unit tests.

#ifndef TILEPLAN_TESTS_SUPPORT_CHECKS_H_
#define TILEPLAN_TESTS_SUPPORT_CHECKS_H_

#include <cmath>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "server/base/error.h"

namespace tileplan::testing {

inline ::testing::AssertionResult Refuses(const absl::Status& status,
                                          const std::string& reason,
                                          const std::string& field,
                                          const std::string& words) {
  if (ReasonOf(status) == reason && FieldOf(status) == field &&
      absl::StrContains(status.message(), words)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << status;
}

// To the tolerance of parity with upstream.
inline ::testing::AssertionResult Close(double got, double want) {
  if (std::abs(got - want) <= 1e-9 * std::abs(want)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << got << " is not " << want;
}

}  // namespace tileplan::testing

#endif  // TILEPLAN_TESTS_SUPPORT_CHECKS_H_
