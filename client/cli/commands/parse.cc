#include "client/cli/commands/parse.h"

#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "google/protobuf/descriptor.h"
#include "server/base/error.h"
#include "server/report/format.h"

namespace tileplan::cli {
namespace {

constexpr absl::string_view kUsageMark = "tileplan/usage";

}  // namespace

absl::Status UsageError(absl::string_view what, absl::string_view text,
                        absl::string_view expected) {
  absl::Status status = absl::InvalidArgumentError(
      absl::StrCat(what, " is ", Quoted(text), "; give ", expected));
  status.SetPayload(kUsageMark, absl::Cord());
  return status;
}

bool IsUsageError(const absl::Status& status) {
  return status.GetPayload(kUsageMark).has_value();
}

std::vector<std::string> ShortNames(
    const google::protobuf::EnumDescriptor& type) {
  const absl::string_view prefix =
      absl::StripSuffix(type.value(0)->name(), "UNSPECIFIED");
  std::vector<std::string> names;
  for (int i = 1; i < type.value_count(); ++i)
    names.push_back(report::ShortEnumName(type.value(i)->name(), prefix));
  return names;
}

absl::StatusOr<int> ParseEnumNumber(
    absl::string_view flag, absl::string_view text,
    const google::protobuf::EnumDescriptor& type) {
  const std::vector<std::string> names = ShortNames(type);
  for (int i = 1; i < type.value_count(); ++i) {
    if (absl::EqualsIgnoreCase(names[i - 1],
                               absl::StrReplaceAll(text, {{"-", "_"}})))
      return type.value(i)->number();
  }
  return UsageError(flag, text,
                    absl::StrCat("one of ", absl::StrJoin(names, ", ")));
}

}  // namespace tileplan::cli
