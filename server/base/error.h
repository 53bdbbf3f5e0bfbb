// Errors that a caller can act on. Besides its code and message, a status made
// here carries a stable reason for programs and the path of the field at fault.

#ifndef TILEPLAN_SERVER_BASE_ERROR_H_
#define TILEPLAN_SERVER_BASE_ERROR_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tileplan {

// Each reason implies one status code. The names are part of the API.
enum class Reason {
  kInvalidField,
  kUnknownField,
  kUnknownDevice,
  kNoDevice,
  kNoMesh,
  kNoEligibleCandidate,
  kUnevenSplit,
  kOverflow,
  kLimitExceeded,
  kFingerprintMismatch,
  kOverloaded,
  kProbePending,
  kUnauthenticated,
  kForbidden,
  kUnknownRoute,
};

// The message is `field` followed by `complaint`, so the complaint should read
// on from the name: "is 0; set it to 1 or more". An empty field stands for the
// whole of whatever is being checked, which `Within` then names.
absl::Status FieldError(Reason reason, absl::string_view field,
                        absl::string_view complaint);

// An error that no one field causes.
absl::Status CallError(Reason reason, absl::string_view message);

inline absl::Status InvalidField(absl::string_view field,
                                 absl::string_view complaint) {
  return FieldError(Reason::kInvalidField, field, complaint);
}

absl::Status CheckAtLeast(absl::string_view field, int64_t value,
                          int64_t least);

absl::Status CheckInRange(absl::string_view field, int64_t value, int64_t least,
                          int64_t most);

// Moves an error's field under `parent`: "m" becomes "problems[3].m". Returns
// any other status as it is.
absl::Status Within(absl::string_view parent, const absl::Status& status);

template <typename T>
absl::StatusOr<T> Within(absl::string_view parent, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return Within(parent, result.status());
}

// The same error, with `suffix` at the end of its message.
absl::Status Annotated(const absl::Status& status, absl::string_view suffix);

bool HasReason(const absl::Status& status, Reason reason);

// "field[index]".
std::string Indexed(absl::string_view field, size_t index);

// Empty if the status has none.
std::string ReasonOf(const absl::Status& status);
std::string FieldOf(const absl::Status& status);

// A user's text, made safe for a message: quoted, escaped and cut short.
std::string Quoted(absl::string_view text);

}  // namespace tileplan

#define TILEPLAN_RETURN_IF_ERROR(expression)                \
  do {                                                      \
    if (::absl::Status error = (expression); !error.ok()) { \
      return error;                                         \
    }                                                       \
  } while (false)

// TILEPLAN_ASSIGN_OR_RETURN(const int size, ParseSize(text));
#define TILEPLAN_ASSIGN_OR_RETURN(target, expression) \
  TILEPLAN_ASSIGN_IMPL(__LINE__, target, expression, result.status())

// The same, with an error's field moved under `parent`.
#define TILEPLAN_ASSIGN_WITHIN(parent, target, expression) \
  TILEPLAN_ASSIGN_IMPL(__LINE__, target, expression,       \
                       ::tileplan::Within(parent, result.status()))

#define TILEPLAN_JOIN(a, b) a##b
#define TILEPLAN_ASSIGN_IMPL(line, target, expression, error)            \
  auto TILEPLAN_JOIN(result_, line) = (expression);                      \
  if (const auto& result = TILEPLAN_JOIN(result_, line); !result.ok()) { \
    return error;                                                        \
  }                                                                      \
  target = *std::move(TILEPLAN_JOIN(result_, line))

#endif  // TILEPLAN_SERVER_BASE_ERROR_H_
