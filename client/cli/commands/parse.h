// Values on the command line. Ranges are left to the service, which words them
// the same for every client.

#ifndef TILEPLAN_CLIENT_CLI_COMMANDS_PARSE_H_
#define TILEPLAN_CLIENT_CLI_COMMANDS_PARSE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/generated_enum_reflection.h"

namespace tileplan::cli {

// A mistake in the command line, which has an exit code of its own.
absl::Status UsageError(absl::string_view what, absl::string_view text,
                        absl::string_view expected);
bool IsUsageError(const absl::Status& status);

// "32x8192x1024". If `count` is not 0, there must be that many.
template <typename Integer>
absl::StatusOr<std::vector<Integer>> ParseSizes(absl::string_view what,
                                                absl::string_view text,
                                                absl::string_view expected,
                                                size_t count = 0) {
  std::vector<Integer> sizes;
  for (const absl::string_view part :
       absl::StrSplit(text, absl::ByAnyChar("xX,"))) {
    if (!absl::SimpleAtoi(part, &sizes.emplace_back())) {
      return UsageError(what, text, expected);
    }
  }
  if (count != 0 && sizes.size() != count)
    return UsageError(what, text, expected);
  return sizes;
}

// "strict", "chunk" and "pad", for UnevenPolicy.
std::vector<std::string> ShortNames(
    const google::protobuf::EnumDescriptor& type);

// Finds "pad" as UNEVEN_POLICY_PAD.
absl::StatusOr<int> ParseEnumNumber(
    absl::string_view flag, absl::string_view text,
    const google::protobuf::EnumDescriptor& type);

template <typename Enum>
absl::StatusOr<Enum> ParseEnum(absl::string_view flag, absl::string_view text) {
  const absl::StatusOr<int> number =
      ParseEnumNumber(flag, text, *google::protobuf::GetEnumDescriptor<Enum>());
  if (!number.ok()) return number.status();
  return static_cast<Enum>(*number);
}

}  // namespace tileplan::cli

#endif  // TILEPLAN_CLIENT_CLI_COMMANDS_PARSE_H_
